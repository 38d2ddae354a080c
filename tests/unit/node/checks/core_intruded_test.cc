#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

Scene intruded_by(const std::vector<Intrusion>& intrusions) {
  Scene scene;
  scene.pin("dpdk", "2-3").start("web", "0-7").intrusions = intrusions;
  return scene;
}

Intrusion by_pod(Duration total, Duration longest, const std::string& container = "app") {
  return {.cpu = 2,
          .by = UsedBy::kPod,
          .account = {.pod_uid = uid_of("web"), .container_id = id_of("web", container)},
          .process = "nginx",
          .total = total,
          .longest = longest};
}

Intrusion by_host(Duration total, Duration longest) {
  return {.cpu = 2,
          .by = UsedBy::kHost,
          .account = {.unit = "cron.service"},
          .process = "backup",
          .total = total,
          .longest = longest};
}

TEST(CoreIntruded, AnotherPodIsAWarningByShareOrByOneStay) {
  for (const Intrusion& intrusion : {by_pod(601ms, 1ms), by_pod(5ms, 5ms)}) {
    const Finding finding = intruded_by({intrusion}).one("core_intruded");
    EXPECT_EQ(finding.severity, Severity::kWarning);
    EXPECT_EQ(finding.pod, "dpdk");
    EXPECT_EQ(finding.cpus, CpuSet{2});
    EXPECT_TRUE(mentions(finding.message, "nginx (pod default/web)"));
  }
}

TEST(CoreIntruded, TheHostIsInfoAndAddsUpWithPods) {
  const Finding finding =
      intruded_by({by_host(400ms, 1ms), by_pod(300ms, 1ms)}).one("core_intruded");
  EXPECT_EQ(finding.severity, Severity::kInfo);
  EXPECT_TRUE(mentions(finding.message, "backup (cron.service)"));
}

TEST(CoreIntruded, AnotherPodsSandboxIsOnlyInfo) {
  EXPECT_EQ(intruded_by({by_pod(1s, 1s, "sandbox")}).one("core_intruded").severity,
            Severity::kInfo);
}

// The runtime enters a container's cgroup before its cpuset holds.
TEST(CoreIntruded, TheContainersCpusetDecidesAndNotTheProcesssName) {
  for (const char* process :
       {"nginx", "runc", "runc:[2:INIT]", "exe", "memfd:runc_clon", "6", "pause"}) {
    Intrusion intrusion = by_pod(1s, 1s);
    intrusion.process = process;
    Scene scene = intruded_by({intrusion});
    EXPECT_EQ(scene.one("core_intruded").severity, Severity::kWarning) << process;
    EXPECT_TRUE(mentions(scene.one("core_intruded").remedy.text(), "cpuset_drift"));
    EXPECT_EQ(scene.start("web", "0-1,4-7").one("core_intruded").severity, Severity::kInfo)
        << process;
  }
}

TEST(CoreIntruded, NotBelowTheThresholdsOrWhereOthersOnlyCouldRun) {
  EXPECT_TRUE(intruded_by({by_pod(599ms, 4ms)}).check("core_intruded").empty());
  EXPECT_TRUE(intruded_by({}).start("web", "0-7").check("core_intruded").empty());
}

TEST(CoreIntruded, NotOnALeakedCpu) {
  Scene scene = intruded_by({by_pod(1s, 1s)});
  scene.cgroups.erase(uid_of("dpdk"));
  EXPECT_TRUE(scene.check("core_intruded").empty());
}

TEST(CoreIntruded, TheAdviceFitsTheIntruder) {
  const auto advice = [](Intrusion intrusion, UsedBy by, const char* process) {
    intrusion.by = by;
    intrusion.process = process;
    return intruded_by({by_host(1ms, 1ms), intrusion}).one("core_intruded").remedy.text();
  };
  EXPECT_TRUE(mentions(advice(by_host(1s, 1s), UsedBy::kHost, "runc:[2:INIT]"), "exec probe"));
  EXPECT_TRUE(mentions(advice(by_host(1s, 1s), UsedBy::kHost, "crun"), "exec probe"));
  EXPECT_TRUE(mentions(advice(by_pod(1s, 1s), UsedBy::kPod, "nginx"), "cpuset_drift"));
  EXPECT_TRUE(mentions(advice(by_pod(1s, 1s, "sandbox"), UsedBy::kPod, "pause"), "sandbox"));
  EXPECT_TRUE(mentions(advice(by_host(1s, 1s), UsedBy::kKernel, "kworker/2:1"), "nohz_full"));
  EXPECT_TRUE(mentions(advice(by_host(1s, 1s), UsedBy::kHost, "backup"), "host services"));
}

}  // namespace
}  // namespace cpuwarden::test
