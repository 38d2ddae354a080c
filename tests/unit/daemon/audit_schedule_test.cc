#include "agent/daemon/node/audit_schedule.h"

#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

// A letter for each audit in turn: full, light, or of changes.
std::string next_audits(AuditSchedule& schedule, int count, std::optional<Instant> due = {}) {
  std::string depths;
  for (int i = 0; i < count; ++i) {
    const Instant now = schedule.next();
    depths += std::string_view("Flc").at(std::to_underlying(schedule.depth_at(now)));
    schedule.start(now, schedule.depth_at(now));
    schedule.finish(due);
  }
  return depths;
}

TEST(AuditSchedule, AtRestEveryEighthAuditIsFull) {
  AuditSchedule schedule;
  EXPECT_EQ(next_audits(schedule, 11), "FFlllllllFl");
}

TEST(AuditSchedule, AChangeOfTheNodeAndItsFollowUpAreReadInFull) {
  AuditSchedule schedule;
  next_audits(schedule, 3);
  schedule.mark_node_changed(schedule.next() - 5s);
  EXPECT_EQ(next_audits(schedule, 3), "FFl");
}

TEST(AuditSchedule, AFullAuditIsRoutineOnlyIfNothingElseCallsForIt) {
  AuditSchedule schedule;
  next_audits(schedule, 1);
  EXPECT_FALSE(schedule.is_routine_at(schedule.next())) << "the follow-up of a change";
  next_audits(schedule, 8);
  const Instant due = schedule.next();
  EXPECT_TRUE(schedule.is_routine_at(due));
  AuditSchedule with_a_finding = schedule;
  with_a_finding.finish(due);
  EXPECT_FALSE(with_a_finding.is_routine_at(due));
  schedule.mark_node_changed(due - 1s);
  EXPECT_FALSE(schedule.is_routine_at(due));
}

TEST(AuditSchedule, AChangeOfPodsPutsOffNoSweep) {
  AuditSchedule schedule;
  next_audits(schedule, 3);
  const Instant sweep = schedule.next();
  schedule.mark_pods_changed(sweep - 10s);
  EXPECT_EQ(next_audits(schedule, 2), "cc");
  EXPECT_EQ(schedule.next(), sweep);
}

TEST(AuditSchedule, ChangesToAPodWithAPendingFindingShareOneAudit) {
  AuditSchedule schedule;
  next_audits(schedule, 3);
  const Instant sweep = schedule.next();
  schedule.mark_pending_pods_changed(sweep - 10s);
  schedule.mark_pending_pods_changed(sweep - 9s);
  EXPECT_EQ(schedule.next(), sweep - 7s);
  EXPECT_EQ(next_audits(schedule, 1), "c");
  EXPECT_EQ(schedule.next(), sweep);
}

TEST(AuditSchedule, AFindingOpensOnlyOnAFullRead) {
  AuditSchedule schedule;
  next_audits(schedule, 2);
  const Instant due = schedule.next() + 20s;
  EXPECT_EQ(next_audits(schedule, 2, due), "ll");
  EXPECT_EQ(schedule.next(), due);
  EXPECT_EQ(next_audits(schedule, 2), "Fl");
}

}  // namespace
}  // namespace cpuwarden::test
