// What every row of the matrix must show, whatever its kubelet, runtime and kernel.
#include <set>
#include <thread>

#include "agent/base/text.h"
#include "tests/e2e/node.h"
#include "tests/e2e/release.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

class Matrix : public Node {
 protected:
  static void plant_faults_and_mend_them(Release& release) {
    const std::string cpuset = cgroup_file("dpdk", "poller", "cpuset.cpus");
    const std::string quota = quota_file("web");
    const std::string undo = fmt::format("echo {} >{}; echo {} >{}", guest("cat " + cpuset), cpuset,
                                         guest("cat " + quota), quota);
    guest(fmt::format("echo 0-7 >{}; echo 20000 >{}", cpuset, quota));
    const Json drift = release.await_finding("cpuset_drift");
    EXPECT_EQ(drift["container"].text(), "poller");
    EXPECT_EQ(drift["expected"].text(), cpus_of("dpdk", "poller").str());
    EXPECT_TRUE(mentions(drift["writer"].text(), "bash (pid "));
    EXPECT_EQ(release.await_finding("cpu_quota_drift")["pod"].text(), "web");
    const std::string weight = weight_file("web");
    const std::string right = guest("cat " + weight);
    guest("echo 777 >" + weight);
    EXPECT_EQ(release.await_finding("cpu_weight_drift")["expected"].text(), right);
    guest(fmt::format("{}; echo {} >{}", undo, right, weight));
    EXPECT_TRUE(eventually([&] { return findings_above_info(release.report()).empty(); }, kMaxWait))
        << join(findings_above_info(release.report()), "\n");
  }

  // The agent reports no address in the first ten minutes after boot, so this asks `check`.
  static void leak_an_address_and_free_it() {
    const std::string file = "/var/lib/cni/networks/lab/10.244.0.200";
    guest(R"(printf '%064d\r\neth0' 1 >)" + file);
    const Finished checked = Release::exec({"check", "--grace", "0", "--output", "json"});
    guest("rm " + file);
    const Document report = must(Document::parse(checked.out));
    const std::vector<Json> leaks = findings_of(report, "ip_leaked");
    ASSERT_EQ(leaks.size(), 1U) << checked.out << checked.err;
    EXPECT_EQ(leaks.front()["actual"].text(), "10.244.0.200");
  }

  static Arguments warnings_of(const Release& release) {
    Arguments warnings;
    for (const std::string log = release.log(); const std::string_view line : split(log, '\n')) {
      if (line.contains("level=warn") || line.contains("level=error")) {
        warnings.emplace_back(line);
      }
    }
    return warnings;
  }
};

TEST_F(Matrix, PlantedFaultsAreFoundAndAHealthyNodeUnderChurnHasNone) {
  fmt::print(
      "{}\n",
      guest(
          "uname -rv; cat /sys/kernel/security/lockdown; kubelet --version; containerd --version"));
  // On a slow host the emulated kubelet really does leave shared containers on a pinned CPU for
  // over half a minute.
  Release release("{cluster: {enabled: false}, agent: {extraArgs: [--grace=45s]}}");
  kubectl({"apply", "-f", CPUWARDEN_SOURCE "/tests/e2e/manifests/healthy.yaml"});
  await_ready("dpdk");
  await_ready("web");
  const Finished tested = Release::helm_test();
  EXPECT_EQ(tested.status, 0) << tested.out << tested.err;
  plant_faults_and_mend_them(release);
  leak_an_address_and_free_it();
  const Arguments of_the_faults = warnings_of(release);
  EXPECT_EQ(of_the_faults.size(), 3U) << join(of_the_faults, "\n");

  start("first", 2);
  guest("xargs kill -9 <$(dirname " + cgroup_file("dpdk", "poller", "cpuset.cpus") +
        ")/cgroup.procs || true; systemctl restart kubelet");
  kubectl({"delete", "pod", "first", "--timeout=4m"});
  const CpuSet last = start("last", 1);
  kubectl({"delete", "pod", "last", "--timeout=4m"});
  std::this_thread::sleep_for(kPastTheGrace + 20s);

  EXPECT_EQ(warnings_of(release), of_the_faults);
  const Document report = release.report();
  const std::vector<Json> leaks = findings_of(report, "core_leaked");
  ASSERT_EQ(leaks.size(), keeps_the_last_pods_cpus() ? 1U : 0U) << report["findings"].dump();
  for (const Json leak : leaks) {
    EXPECT_EQ(leak["cpus"].text(), last.str());
    EXPECT_EQ(leak["severity"].text(), "info");
  }
  EXPECT_EQ(release.metric("cpu_owner_info", {R"(pod="dpdk")", R"(container="poller")"}), 2);
  EXPECT_GT(release.metric("container_cpu_seconds_total", {R"(container="poller")"}), 0);
  EXPECT_GT(release.metric("cpu_seconds_total", {R"(by="idle")"}), 0);
  EXPECT_EQ(release.metric("source_state", {R"(state="error")"}), 0);
}

}  // namespace
}  // namespace cpuwarden::test
