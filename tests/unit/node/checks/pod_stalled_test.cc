#include "agent/node/derive/remedies/remedies.h"
#include "agent/node/derive/stalls/window.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

const Culprit kBackup{.name = "backup", .by = UsedBy::kHost, .origin = "backup.service"};
const Culprit kNic{.cause = Cause::kIrq, .name = "eth0-rx-0", .irq = 24};

class PodStalled : public testing::Test, protected Scene {
 protected:
  PodStalled() {
    pin("dpdk", "2-3");
    stalls_unrecorded_because = "";
  }

  // One reading in four seconds, each with these culprits and one stall of the first.
  void record(Duration time, const std::vector<CulpritTime>& culprits, Duration stall = 0s) {
    for (; time > 0s; time -= 4s) {
      pass(4s);
      StallReading reading{.cpu = 2, .pod_uid = uid_of("dpdk"), .span = 4s, .culprits = culprits};
      if (stall > 0s) {
        reading.stalls = {
            {.time = now.wall, .length = stall, .cpu = 2, .culprit = culprits.front().culprit}};
      }
      window.add(reading, now.monotonic);
    }
    stalls[2] = window.recent();
  }

  StallWindow window;
};

TEST_F(PodStalled, OneCulpritOverFivePercentOfAMinuteIsAWarningWithItsCommand) {
  record(1min, {{kBackup, {2}, 640ms}});
  const Finding finding = one("pod_stalled");
  EXPECT_EQ(finding.severity, Severity::kWarning);
  EXPECT_EQ(finding.cpus, CpuSet{2});
  EXPECT_TRUE(mentions(finding.message,
                       "lost 9.6s in 60s (16% of a CPU) to backup (backup.service) on CPU 2"));
  EXPECT_TRUE(
      mentions(finding.remedy.text(), "systemctl set-property -- backup.service AllowedCPUs=0"));
  isolation.irqs = {{{.number = 24, .cpus = {2}, .allowed = {2}}}, ""};
  record(1min, {{kNic, {2}, 210ms}});
  EXPECT_TRUE(mentions(one("pod_stalled").remedy.command, "in 24; do echo 0 > /proc/irq/$irq/"));
  record(1min, {});
  EXPECT_TRUE(check("pod_stalled").empty());
}

TEST_F(PodStalled, TheShareIsOfTheTimeThatWasRecorded) {
  record(8s, {{kBackup, {2}, 2s}});
  const Finding finding = one("pod_stalled");
  EXPECT_TRUE(mentions(finding.message, "lost 4s in 8s (50% of a CPU) to backup"));
  EXPECT_EQ(finding.lost_at, now.wall - 8s);
}

TEST_F(PodStalled, NobodyIsToldToSteerArmsTimerOrIpis) {
  for (const auto& [name, advice] : {std::pair{"arch_timer", "tick"}, {"IPI", "Another CPU"}}) {
    record(1min, {{{.cause = Cause::kIrq, .name = name, .irq = 11}, {2}, 640ms}});
    EXPECT_TRUE(mentions(one("pod_stalled").remedy.text(), advice));
    EXPECT_FALSE(one("pod_stalled").remedy.text().contains("smp_affinity"));
  }
}

TEST_F(PodStalled, ManySmallCulpritsOrAShortBurstAreNoFinding) {
  record(4s, {{kBackup, {2}, 2s}}, 2s);
  EXPECT_TRUE(check("pod_stalled").empty());
  record(2min, {{kBackup, {2}, 190ms}, {kNic, {2}, 190ms}});
  EXPECT_TRUE(check("pod_stalled").empty());
}

TEST_F(PodStalled, WakingFromIdleAndInvitedBatchPodsAreNoFinding) {
  record(1min, {{{.name = "idle", .by = UsedBy::kIdle}, {2}, 1s}});
  EXPECT_TRUE(check("pod_stalled").empty());
  settings.stall_budget = 1ms;
  record(1min,
         {{.culprit = {.name = "spark", .by = UsedBy::kPod, .is_allowed = true},
           .cpus = {2},
           .total = 1s}},
         5ms);
  EXPECT_TRUE(check("pod_stalled").empty());
}

TEST_F(PodStalled, OneStallOverTheBudgetIsCriticalForFiveMinutes) {
  settings.stall_budget = 4ms;
  record(4s, {{kBackup, {2}, 4ms}}, 4ms);
  EXPECT_TRUE(check("pod_stalled").empty());
  record(4s, {{kBackup, {2}, 5ms}}, 5ms);
  const WallTime then = now.wall;
  record(4min, {{kNic, {2}, 1ms}}, 1ms);
  const Finding finding = one("pod_stalled");
  EXPECT_EQ(finding.severity, Severity::kCritical);
  EXPECT_TRUE(mentions(finding.message, "lost 5ms at " + rfc3339(then, 3) + " to backup"));
  EXPECT_EQ(std::tuple(finding.culprit, finding.lost, finding.lost_at),
            std::tuple(kBackup.str(), Duration(5ms), then));
  record(1min, {});
  EXPECT_TRUE(check("pod_stalled").empty());
}

TEST_F(PodStalled, ThePodsOwnBudgetWinsUnlessItIsNoDuration) {
  settings.stall_budget = 1ms;
  record(4s, {{kBackup, {2}, 5ms}}, 5ms);
  std::string& budget = bind("dpdk", 2).annotations[std::string(kStallBudgetAnnotation)];
  budget = "10ms";
  EXPECT_TRUE(check("pod_stalled").empty());
  budget = "soon";
  EXPECT_EQ(one("pod_stalled").expected, "1ms");
}

TEST_F(PodStalled, AStallThatHasNotEndedCounts) {
  window.add({.cpu = 2,
              .pod_uid = uid_of("dpdk"),
              .span = 4s,
              .ongoing = Stall{.length = 4s, .culprit = kBackup},
              .unbooked = 4s},
             now.monotonic);
  stalls[2] = window.recent();
  EXPECT_TRUE(mentions(one("pod_stalled").message, "backup"));
}

TEST_F(PodStalled, TheLastOwnersStallsAreNotTheNextOnes) {
  record(1min, {{kBackup, {2}, 1s}});
  stalls[2].pod_uid = uid_of("earlier");
  EXPECT_TRUE(check("pod_stalled").empty());
  stalls_unrecorded_because = "turned off by --stalls off";
  EXPECT_TRUE(skips("pod_stalled"));
}

TEST(Remedy, NeverSelectsAProcessByItsNameOrSetsAnAffinityThatPodsInherit) {
  for (const UsedBy by : {UsedBy::kHost, UsedBy::kPod, UsedBy::kUnknown}) {
    for (const char* name : {"backup", "runc"}) {
      const Remedy remedy =
          remedy_for({.name = name, .by = by}, 2, {.online = {0, 1, 2}, .housekeeping = {0}});
      EXPECT_FALSE(remedy.command.contains(name)) << remedy.command;
      EXPECT_FALSE(remedy.text().contains("CPUAffinity")) << remedy.text();
    }
  }
}

TEST_F(PodStalled, ManySmallTasksAddUpButWakeUpsDoNot) {
  std::vector<CulpritTime> tasks = {{kBackup, {2}, 20ms}};
  for (int i = 0; i < 198; ++i) {
    tasks.push_back({{.name = fmt::format("job-{}", i), .by = UsedBy::kHost}, {2}, 10ms});
  }
  record(1min, tasks);
  EXPECT_TRUE(mentions(one("pod_stalled").message,
                       "(50% of a CPU) to many small tasks such as backup (backup.service)"));
  record(1min, {{{.name = "idle", .by = UsedBy::kIdle}, {2}, 2s}});
  EXPECT_TRUE(check("pod_stalled").empty());
}

TEST_F(PodStalled, OnlyASecondProcessOfAUnitMakesOthers) {
  Culprit second = kBackup;
  second.is_realtime = true;
  record(1min, {{kBackup, {2}, 600ms}, {second, {2}, 400ms}});
  EXPECT_EQ(one("pod_stalled").culprit, "backup (backup.service)");
  second.name = "gzip";
  record(1min, {{kBackup, {2}, 600ms}, {second, {2}, 400ms}});
  EXPECT_EQ(one("pod_stalled").culprit, "backup and others (backup.service)");
}

TEST_F(PodStalled, ALittleOnEachOfManyCpusDoesNotAddUp) {
  pin("dpdk", "2-7");
  for (const int cpu : cpus("2-7")) {
    stalls[cpu] = {uid_of("dpdk"), 1min, {{kBackup, {cpu}, 2s}}};
  }
  EXPECT_TRUE(check("pod_stalled").empty());
  stalls[5].culprits.front().total = 4s;
  EXPECT_EQ(one("pod_stalled").cpus, CpuSet{5});
}

TEST_F(PodStalled, ItsOwnPageFaultsAreNoFindingButReclaimIs) {
  settings.stall_budget = 1ms;
  record(1min, {{{.cause = Cause::kOwnMemory, .name = "page_faults"}, {2}, 2s}}, 300ms);
  EXPECT_TRUE(check("pod_stalled").empty());
  record(4s, {{{.cause = Cause::kOwnMemory, .name = "reclaim"}, {2}, 5ms}}, 5ms);
  EXPECT_TRUE(mentions(one("pod_stalled").remedy.text(), "memory limit"));
}

TEST_F(PodStalled, OutlastsARestartButNotItsPod) {
  const std::vector<PodStalls> totals = {{.range = {now.wall - 70s, now.wall - 10s},
                                          .cpus = {2, 3},
                                          .recorded = 2min,
                                          .culprits = {{kBackup, {2}, 9s}},
                                          .pod_uid = uid_of("dpdk")}};
  const std::vector<Stall> earlier = {{.time = now.wall - 4min,
                                       .length = 5ms,
                                       .cpu = 2,
                                       .culprit = kNic,
                                       .pod_uid = uid_of("dpdk")}};
  window.restore(2, uid_of("dpdk"), totals, earlier, now);
  stalls[2] = window.recent();
  EXPECT_EQ(one("pod_stalled").culprit, kBackup.str());
  settings.stall_budget = 1ms;
  EXPECT_EQ(one("pod_stalled").culprit, kNic.str());
  record(64s, {});
  EXPECT_TRUE(check("pod_stalled").empty());

  StallWindow of_a_namesake;
  of_a_namesake.restore(2, uid_of("new"), totals, earlier, now);
  EXPECT_TRUE(of_a_namesake.recent().longest.empty());
}

}  // namespace
}  // namespace cpuwarden::test
