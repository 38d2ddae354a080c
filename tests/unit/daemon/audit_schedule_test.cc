#include "agent/daemon/node/audit_schedule.h"

#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

// The seconds from each audit to the next.
std::vector<Duration::rep> next_gaps(AuditSchedule& schedule, int count,
                                     std::optional<Instant> finding_due = {}) {
  std::vector<Duration::rep> gaps;
  for (int i = 0; i < count; ++i) {
    const Instant now = schedule.next();
    schedule.start(now);
    schedule.finish(finding_due);
    gaps.push_back((schedule.next() - now) / 1s);
  }
  return gaps;
}

using Gaps = std::vector<Duration::rep>;

TEST(AuditSchedule, TheStartAndEachRequestHaveOneFollowUp) {
  AuditSchedule schedule;
  EXPECT_EQ(next_gaps(schedule, 3), (Gaps{3, 15, 15}));
  const Instant change = schedule.next() - 5s;
  schedule.request(change);
  schedule.request(change + 50ms);
  EXPECT_EQ(schedule.next(), change + 100ms);
  EXPECT_EQ(next_gaps(schedule, 2), (Gaps{3, 15}));
}

TEST(AuditSchedule, ChangesToAPodWithAPendingFindingShareOneAudit) {
  AuditSchedule schedule;
  next_gaps(schedule, 2);
  const Instant sweep = schedule.next();
  schedule.request_follow_up(sweep - 10s);
  schedule.request_follow_up(sweep - 9s);
  EXPECT_EQ(schedule.next(), sweep - 7s);
  EXPECT_EQ(next_gaps(schedule, 1), Gaps{15});
}

TEST(AuditSchedule, AFindingThatFallsDueGetsAnAuditAtMostOnceASecond) {
  AuditSchedule schedule;
  next_gaps(schedule, 1);
  EXPECT_EQ(next_gaps(schedule, 3, schedule.next() + 20s), (Gaps{15, 5, 1}));
}

}  // namespace
}  // namespace cpuwarden::test
