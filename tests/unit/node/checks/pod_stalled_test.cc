#include "agent/node/derive/stalls/remedy.h"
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
  EXPECT_TRUE(mentions(finding.message, "backup (backup.service) for 16%"));
  EXPECT_TRUE(mentions(finding.advice, "systemctl set-property -- backup.service AllowedCPUs=0"));
  record(1min, {{kNic, {2}, 210ms}});
  EXPECT_TRUE(mentions(one("pod_stalled").advice, "echo 0 > /proc/irq/24/smp_affinity_list"));
  record(1min, {});
  EXPECT_TRUE(check("pod_stalled").empty());
}

TEST_F(PodStalled, NobodyIsToldToSteerArmsTimerOrIpis) {
  for (const auto& [name, advice] : {std::pair{"arch_timer", "tick"}, {"IPI", "Another CPU"}}) {
    record(1min, {{{.cause = Cause::kIrq, .name = name, .irq = 11}, {2}, 640ms}});
    EXPECT_TRUE(mentions(one("pod_stalled").advice, advice));
    EXPECT_FALSE(one("pod_stalled").advice.contains("smp_affinity"));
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
         {{.culprit = {.name = "spark", .by = UsedBy::kPod},
           .cpus = {2},
           .total = 1s,
           .is_allowed = true}},
         5ms);
  EXPECT_TRUE(check("pod_stalled").empty());
}

TEST_F(PodStalled, OneStallOverTheBudgetIsCriticalForFiveMinutes) {
  settings.stall_budget = 4ms;
  record(4s, {{kBackup, {2}, 4ms}}, 4ms);
  EXPECT_TRUE(check("pod_stalled").empty());
  record(4s, {{kBackup, {2}, 5ms}}, 5ms);
  record(4min, {{kNic, {2}, 1ms}}, 1ms);
  const Finding finding = one("pod_stalled");
  EXPECT_EQ(finding.severity, Severity::kCritical);
  EXPECT_TRUE(mentions(finding.message, "for 5ms"));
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
      const Remedy remedy = remedy_for({.name = name, .by = by}, 2, {"ran", "du"}, {0});
      EXPECT_FALSE(remedy.command.contains(name)) << remedy.command;
      EXPECT_FALSE(remedy.str().contains("CPUAffinity")) << remedy.str();
    }
  }
}

TEST_F(PodStalled, ManySmallTasksAddUpButWakeUpsDoNot) {
  const auto record_tasks = [&](const Culprit& culprit, Duration own) {
    for (int i = 0; i < 16; ++i) {
      pass(4s);
      StallReading reading{
          .cpu = 2, .pod_uid = uid_of("dpdk"), .span = 4s, .culprits = {{culprit, {2}, own}}};
      reading.causes.at(std::to_underlying(Cause::kTask)).time = 2s;
      window.add(reading, now.monotonic);
    }
    stalls[2] = window.recent();
  };
  record_tasks(kBackup, 10ms);
  EXPECT_TRUE(mentions(one("pod_stalled").message,
                       "many small tasks, such as backup (backup.service), for 50%"));
  record_tasks({.name = "idle", .by = UsedBy::kIdle}, 2s);
  EXPECT_TRUE(check("pod_stalled").empty());
}

}  // namespace
}  // namespace cpuwarden::test
