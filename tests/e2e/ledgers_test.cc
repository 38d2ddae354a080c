#include "tests/e2e/kubelet.h"

namespace cpuwarden::test {
namespace {

TEST_F(Node, AStagedReservationWarnsOnlyOfTheNextStartAndAStoppedKubeletIsNamed) {
  const CpuSet pinned = start("dpdk", 2);
  NodeAgent agent("");
  const std::string config = kKubelet + "config.yaml";
  guest(fmt::format(
      R"(cp {0} /tmp/good; sed -i 's/^reservedSystemCPUs:.*/reservedSystemCPUs: "0,{1}"/' {0})",
      config, pinned.str()));
  const Json staged = agent.await_finding("checkpoint_invalid");
  EXPECT_TRUE(mentions(staged["message"].text(), "which a pod holds"));
  EXPECT_EQ(findings_above_info(agent.report()), Arguments{staged.dump()});
  EXPECT_EQ(agent.metric("numa_cpus", {"exclusive"}), 2);
  EXPECT_EQ(agent.metric("numa_cpus", {"reserved"}), 1);
  guest("cp /tmp/good " + config);
  EXPECT_TRUE(agent.closes("checkpoint_invalid"));

  guest("systemctl stop kubelet");
  kubectl({"delete", "pod", "dpdk", "--force", "--grace-period=0"});
  EXPECT_EQ(agent.await_finding("kubelet_down")["severity"].text(), "warning");
  EXPECT_TRUE(
      mentions(agent.await_finding("cgroup_orphaned")["message"].text(), "the kubelet is down"));
  EXPECT_TRUE(kubelet_starts());
  EXPECT_TRUE(agent.closes("kubelet_down"));
}

TEST_F(Node, AChangedQuotaAThrottledPinnedContainerAndALeftOverAddressAreFound) {
  apply_yaml(pinned_pod("dpdk", 1, "hugepages-2Mi: 16Mi"));
  apply_yaml(
      R"({apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {terminationGracePeriodSeconds: 1, containers:
                 [{name: app, image: "localhost/busybox:lab", resources: {limits: {cpu: 125m}}}]}})");
  await_ready("dpdk");
  await_ready("web");
  const auto check = [] {
    return must(Document::parse(guest_cpuwarden("check --grace 0 --output json").out));
  };
  EXPECT_TRUE(eventually([&] { return findings_above_info(check()).empty(); }))
      << check().root().dump();

  NodeAgent agent("");
  const bool v2 = guest("stat -fc %T /sys/fs/cgroup") == "cgroup2fs";
  const auto set_quota = [&](const std::string& pod, const std::string& quota) {
    const std::string file = cgroup_file(pod, "app", v2 ? "cpu.max" : "cpu.cfs_quota_us");
    guest(fmt::format("echo {} | tee {}", quota, file));
    return file.substr(0, file.rfind('/'));
  };

  const std::string cgroup = set_quota("dpdk", "20000");
  guest(fmt::format(
      "setsid -f sh -c 'echo $$ >{}/cgroup.procs; exec timeout 100 yes' >/dev/null 2>&1 </dev/null",
      cgroup));
  const std::string address = "/var/lib/cni/networks/lab/10.244.0.200";
  guest("cat >" + address, std::string(64, 'a') + "\r\neth0");

  // The runtime writes a shared container's quota back whenever the kubelet changes its cpuset.
  EXPECT_TRUE(eventually(
      [&] {
        set_quota("web", "5000");
        return agent.metric("finding_info", {"cpu_quota_drift", "web"}).has_value();
      },
      kMaxWait));
  const Json quota = agent.await_finding("cpu_quota_drift", R"("pod":"web")");
  EXPECT_EQ(quota["expected"].text(), "125m");
  EXPECT_EQ(quota["actual"].text(), "50m");
  EXPECT_TRUE(mentions(quota["writer"].text(), "tee (pid "));
  EXPECT_EQ(agent.await_finding("pinned_throttled")["pod"].text(), "dpdk");

  const Document report = check();  // which does not wait out the first minutes after boot
  EXPECT_EQ(findings_of(report, "pinned_throttled").size(), 1U);
  ASSERT_EQ(findings_of(report, "ip_leaked").size(), 1U);
  EXPECT_EQ(findings_of(report, "ip_leaked")[0]["actual"].text(), "10.244.0.200");
  EXPECT_TRUE(mentions(findings_of(report, "ip_leaked")[0]["message"].text(), "250 still free"));
}

}  // namespace
}  // namespace cpuwarden::test
