// The correctors of cpusets, quotas, addresses and masks, through the chart on the real node.
#include <algorithm>
#include <thread>

#include "agent/base/text.h"
#include "agent/history/search.h"
#include "agent/io/clock.h"
#include "tests/e2e/node.h"
#include "tests/e2e/release.h"

namespace cpuwarden::test {
namespace {

const std::string kAddresses = "/var/lib/cni/networks/lab";

std::string correcting(std::string_view correctors) {
  return fmt::format(
      "{{cluster: {{enabled: false}}, agent: {{mode: correct, correct: {{epp: false, {}}}}}}}",
      correctors);
}

std::string shared_pod(const std::string& name) {
  return fmt::format(R"(
apiVersion: v1
kind: Pod
metadata: {{name: {}}}
spec:
  nodeName: worker
  terminationGracePeriodSeconds: 0
  containers:
  - {{name: app, image: "localhost/busybox:lab", command: [sleep, "9999"], resources: {{limits: {{cpu: 500m}}}}}}
)",
                     name);
}

bool comes_to_hold(const std::string& file, const std::string& value) {
  return eventually([&] { return guest("cat " + file) == value; }, kMaxWait);
}

class Repairs : public Node {
 protected:
  void TearDown() override {
    if (!IsSkipped()) {
      guest(fmt::format("grep -rl ^00000000 {} | xargs -r rm", kAddresses));
    }
    Node::TearDown();
  }
};

TEST_F(Repairs, AWidenedPollerIsPinnedAgainAndStaysSoWithoutARestart) {
  Release release(correcting("cpusets: true, cpuQuota: true"));
  const CpuSet pinned = start("dpdk", 1);
  apply_yaml(shared_pod("web"));
  await_ready("web");
  const std::string cpuset = cgroup_file("dpdk", "app", "cpuset.cpus");
  const std::string quota = quota_file("web");
  // When the kubelet narrows the shared container, the runtime writes its quota again too.
  ASSERT_TRUE(
      comes_to_hold(cgroup_file("web", "app", "cpuset.cpus"), (cpus("0-7") - pinned).str()));
  std::this_thread::sleep_for(15s);
  const std::string right_quota = guest("cat " + quota);
  const std::string tasks = guest("cat $(dirname " + cpuset + ")/cgroup.procs");
  guest(fmt::format("echo 0-7 >{}; echo 20000 >{}", cpuset, quota));
  EXPECT_TRUE(comes_to_hold(cpuset, pinned.str()));
  EXPECT_TRUE(comes_to_hold(quota, right_quota));
  EXPECT_TRUE(mentions(release.log(), "action=cpusets result=applied"));
  EXPECT_TRUE(mentions(release.log(), "action=cpu-quota result=applied"));
  EXPECT_TRUE(has_event("Corrected"));

  guest("systemctl daemon-reload; systemctl restart kubelet; sleep 20");
  EXPECT_EQ(guest("cat " + cpuset), pinned.str());
  EXPECT_EQ(guest("cat $(dirname " + cpuset + ")/cgroup.procs"), tasks);
  EXPECT_TRUE(
      mentions(guest("grep Cpus_allowed_list /proc/" + std::string(words(tasks).at(0)) + "/status"),
               "\t" + pinned.str()));
  if (!guest("echo " + cpuset).contains(".scope")) {
    return;
  }

  // Once systemd holds the wrong value, it writes that again at each reload. The restarted kubelet
  // may still put systemd right once, so each round sets it anew.
  const std::string widen_through_systemd = fmt::format(
      "systemctl set-property --runtime $(basename $(dirname {})) AllowedCPUs=0-7; systemctl "
      "daemon-reload",
      cpuset);
  ASSERT_TRUE(eventually(
      [&] {
        if (guest("cat " + cpuset) == pinned.str()) {
          guest(widen_through_systemd);
        }
        return !findings_of(release.report(), "correction_contested").empty();
      },
      kMaxWait));
  EXPECT_TRUE(mentions(release.await_finding("correction_contested")["writer"].text(), "systemd"));
  const Finished fixed = Release::exec({"fix", release.await_finding("cpuset_drift")["id"].text()});
  EXPECT_EQ(fixed.status, 0) << fixed.out << fixed.err;
  EXPECT_EQ(guest("cat " + cpuset), pinned.str());
}

TEST_F(Repairs, AFullRangeIsFreedWhileOtherPodsComeAndGo) {
  // In a node's first ten minutes no address counts as leaked.
  ASSERT_TRUE(eventually([] { return std::stod(guest("cat /proc/uptime")) > 600; }, 11min));
  const Release release(correcting("addresses: true"));
  apply_yaml(shared_pod("old"));
  await_ready("old");
  guest(fmt::format(R"(cd {}; for i in $(seq 2 254); do [ -e 10.244.0.$i ] ||
                       {{ printf '%064d\r\neth0' $i >10.244.0.$i; touch -d '1 hour ago' 10.244.0.$i; }}; done)",
                    kAddresses));
  apply_yaml(shared_pod("pending"));
  EXPECT_TRUE(has_event("FailedCreatePodSandBox"));

  const auto leaked = [] { return guest("grep -rl ^00000000 " + kAddresses + " | wc -l"); };
  const auto expect_no_address_twice = [] {
    const std::string listed =
        kubectl({"get", "pods", "-A", "-o", "jsonpath={.items[*].status.podIP}"});
    std::vector<std::string_view> addresses = words(listed);
    std::ranges::sort(addresses);
    EXPECT_EQ(std::ranges::adjacent_find(addresses), addresses.end()) << listed;
    return listed;
  };
  const Instant give_up = read_clocks().monotonic + 2 * kMaxWait;
  for (int i = 0; leaked() != "0" && read_clocks().monotonic < give_up; ++i) {
    const std::string name = fmt::format("passing-{}", i);
    apply_yaml(shared_pod(name));
    await_ready(name);
    expect_no_address_twice();
    kubectl({"delete", "pod", name});
  }
  EXPECT_EQ(leaked(), "0");
  await_ready("pending");
  for (const std::string listed = expect_no_address_twice();
       const std::string_view address : words(listed)) {
    EXPECT_FALSE(guest(fmt::format("cat {}/{}", kAddresses, address)).empty());
  }
}

TEST_F(Repairs, ADevicesInterruptsLeaveAPinnedCpuAndUninstallingLeavesNothing) {
  const std::string workqueues = "/sys/devices/virtual/workqueue/cpumask";
  const std::string rps = guest("ls /sys/class/net/e*/queues/rx-0/rps_cpus | head -n 1");
  const int irq = random_device_irq();
  const std::string affinity = fmt::format("/proc/irq/{}/smp_affinity_list", irq);
  const std::string usual = guest("cat " + affinity);
  Release release("{cluster: {enabled: false}}");
  const int cpu = *start("dpdk", 1).begin();
  run_a_poller_in("dpdk");
  guest(fmt::format("echo {} >{}; echo ff >{}", cpu, affinity, rps));
  const auto stalls_by_the_device = [&] {
    guest(
        "for i in $(seq 50); do taskset -c 0 dd if=/dev/hwrng of=/dev/null bs=64 count=1 "
        "status=none; done");
    const Document answer = must(Document::parse(release.get("/api/v1/stalls").body));
    std::uint64_t stalls = 0;
    for (const auto& pod : from_history<FoundStalls>(answer.root()).pods) {
      for (const CulpritTime& time : pod.culprits) {
        stalls += time.culprit.irq == irq ? time.stalls : 0;
      }
    }
    return stalls;
  };
  ASSERT_TRUE(eventually([&] { return stalls_by_the_device() > 0; }, kMaxWait));

  release.upgrade(correcting("tuning: true"));
  ASSERT_TRUE(comes_to_hold(affinity, "0"));
  const std::string narrowed = fmt::format("{:02x}", 0xffU & ~(1U << static_cast<unsigned>(cpu)));
  for (const std::string& mask : {workqueues, rps, std::string("/proc/irq/default_smp_affinity")}) {
    EXPECT_TRUE(comes_to_hold(mask, narrowed)) << mask;
  }
  const auto timer_stalls = [&] {
    return release.metric("cpu_stalls_total", {"timer"}).value_or(0);
  };
  ASSERT_TRUE(eventually([&] { return timer_stalls() > 0; }, kMaxWait));
  const std::uint64_t before = stalls_by_the_device();  // it moves with its next interrupt
  EXPECT_LE(stalls_by_the_device(), before);

  guest(fmt::format("echo {} >{}", cpu, affinity));
  for (int round = 0; round < 2; ++round) {
    ASSERT_TRUE(comes_to_hold(affinity, "0"));
    guest(fmt::format("echo {} >{}", cpu, affinity));
  }
  EXPECT_TRUE(mentions(release.await_finding("correction_contested")["writer"].text(), "pid "));

  release.upgrade("{cluster: {enabled: false}, agent: {revert: true, removeState: true}}");
  EXPECT_EQ(guest(fmt::format("cat {} {}; ls -d /var/lib/cpuwarde* 2>/dev/null || true", workqueues,
                              rps)),
            "ff\nff");
  guest(fmt::format("echo {} >{}; echo 0 >{}", usual, affinity, rps));
}

}  // namespace
}  // namespace cpuwarden::test
