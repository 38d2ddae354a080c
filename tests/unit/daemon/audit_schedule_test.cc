#include "agent/daemon/node/audit_schedule.h"

#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

// A letter for each audit in turn.
std::string next_audits(AuditSchedule& schedule, int count, std::optional<Instant> due = {}) {
  std::string depths;
  for (int i = 0; i < count; ++i) {
    const Instant now = schedule.next();
    depths += schedule.depth_at(now) == Depth::kFull ? 'F' : 'l';
    schedule.start(now);
    schedule.finish(due);
  }
  return depths;
}

TEST(AuditSchedule, AtRestEveryEighthAuditIsFull) {
  AuditSchedule schedule;
  EXPECT_EQ(next_audits(schedule, 11), "FFlllllllFl");
}

TEST(AuditSchedule, AChangeAndItsFollowUpAreReadInFull) {
  AuditSchedule schedule;
  next_audits(schedule, 3);
  schedule.mark_dirty(schedule.next() - 5s);
  EXPECT_EQ(next_audits(schedule, 3), "FFl");
}

TEST(AuditSchedule, AWaitingFindingIsJudgedOnlyOnFullReads) {
  AuditSchedule schedule;
  next_audits(schedule, 2);
  EXPECT_EQ(next_audits(schedule, 3, Instant(1h)), "lFF");
  EXPECT_EQ(next_audits(schedule, 2), "Fl");
}

}  // namespace
}  // namespace cpuwarden::test
