#include "agent/findings/finding_tracker.h"

#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

class Tracker : public testing::Test {
 protected:
  std::vector<Finding> see(Duration later, std::vector<Finding> findings,
                           const std::string& skipped = "") {
    now = {now.monotonic + later, now.wall + later};
    tracker.update({{.kind = Kind::kCoreLeaked,
                     .skipped_because = skipped,
                     .grace = 30s,
                     .findings = std::move(findings)}},
                   now);
    return tracker.open();
  }

  const Finding fault{.kind = Kind::kCoreLeaked, .subject = "s", .expected = "1"};
  Now now{Instant(1h), WallTime(1h)};
  FindingTracker tracker;
};

TEST_F(Tracker, AFindingMustLastAndDatesFromItsStart) {
  EXPECT_TRUE(see(0s, {fault}).empty());
  EXPECT_EQ(tracker.next_due(), Instant(1h + 30s));
  EXPECT_TRUE(see(29s, {fault}).empty());
  EXPECT_EQ(see(1s, {fault}).at(0).since, WallTime(1h));
  EXPECT_TRUE(see(1s, {}).empty());
}

TEST_F(Tracker, AShortGapKeepsTheFindingAndALongOneEndsIt) {
  see(0s, {fault});
  see(30s, {fault});
  see(5s, {});
  EXPECT_EQ(see(5s, {fault}).at(0).since, WallTime(1h));
  see(5s, {});
  EXPECT_TRUE(see(1min, {fault}).empty());
}

TEST_F(Tracker, RecurringBlipsNeverAddUp) {
  for (int i = 0; i < 100; ++i) {
    EXPECT_TRUE(see(10s, {fault}).empty());
    see(1s, {});
  }
}

TEST_F(Tracker, ANewExpectationOrOwnerRestartsTheClock) {
  for (const auto member : {&Finding::expected, &Finding::pod_uid}) {
    Finding changed = fault;
    changed.*member = "other";
    see(0s, {fault});
    EXPECT_TRUE(see(30s, {changed}).empty());
    EXPECT_EQ(see(30s, {changed}).size(), 1U);
  }
}

TEST_F(Tracker, SkippingKeepsOpenFindingsAndStopsClocks) {
  Finding young = fault;
  young.subject = "young";
  see(0s, {fault});
  see(30s, {fault, young});
  EXPECT_EQ(see(1h, {}, "blind").size(), 1U);
  EXPECT_EQ(tracker.next_due(), std::nullopt);
  EXPECT_EQ(see(1h, {fault, young}).size(), 1U);
  EXPECT_EQ(see(30s, {fault, young}).size(), 2U);
}

TEST_F(Tracker, ACpuThatJoinsAnOpenFindingWaitsItsOwnGrace) {
  Finding some{.kind = Kind::kCoreLeaked, .cpus = {1}, .per_cpu = true, .message = "bad"};
  see(0s, {some});
  some.cpus.add(2);
  EXPECT_EQ(see(30s, {some}).at(0).full_message(), "CPU 1: bad");
  EXPECT_EQ(tracker.due_cpus(Kind::kCoreLeaked, now.monotonic + 30s), CpuSet{2});
  EXPECT_EQ(see(30s, {some}).at(0).full_message(), "CPUs 1-2: bad");
}

TEST_F(Tracker, AFindingClosesWhenItsCheckIsRetired) {
  tracker.restore(fault, now);
  tracker.update({{.kind = Kind::kCoreLeaked, .skipped_because = "uninstalled", .retired = true}},
                 now);
  EXPECT_TRUE(tracker.open().empty());
}

TEST_F(Tracker, ASteadyErrorLastsWhileBothSidesMove) {
  see(0s, {{.kind = Kind::kCoreLeaked, .expected = "1", .steady = "2"}});
  EXPECT_EQ(see(30s, {{.kind = Kind::kCoreLeaked, .expected = "5", .steady = "2"}}).size(), 1U);
  EXPECT_TRUE(see(1s, {{.kind = Kind::kCoreLeaked, .expected = "5", .steady = "3"}}).empty());
}

TEST_F(Tracker, AFindingFromCachedObjectsOpensOnlyOnceTheyAreConfirmed) {
  const auto see_as_of = [&](Duration later, Instant confirmed_at) {
    now = {now.monotonic + later, now.wall + later};
    tracker.update({{.kind = Kind::kCoreLeaked,
                     .grace = 30s,
                     .confirmed_at = confirmed_at,
                     .findings = {fault}}},
                   now);
    return tracker.open();
  };
  const Instant start = now.monotonic;
  see_as_of(0s, start);
  EXPECT_EQ(tracker.needs_confirmation_since(), std::nullopt);
  EXPECT_TRUE(see_as_of(30s, start + 29s).empty());
  EXPECT_TRUE(see_as_of(5s, start + 29s).empty());
  EXPECT_EQ(tracker.needs_confirmation_since(), start + 30s);
  EXPECT_GT(tracker.next_due(), now.monotonic);
  EXPECT_EQ(see_as_of(1s, start + 30s).at(0).since, WallTime(1h));
  EXPECT_EQ(see_as_of(1h, start + 30s).size(), 1U);
}

TEST_F(Tracker, AGraceThatPassedWhileTheApiWasSilentIsWaitedOnceMore) {
  const auto opens_after = [&](Duration later, bool is_confirmed) {
    now.monotonic += later;
    tracker.update({{.kind = Kind::kCoreLeaked,
                     .grace = 30s,
                     .confirmed_at = is_confirmed ? now.monotonic : Instant(),
                     .findings = {fault}}},
                   now);
    return !tracker.open().empty();
  };
  EXPECT_FALSE(opens_after(1s, false));
  EXPECT_FALSE(opens_after(30s, false));
  EXPECT_FALSE(opens_after(20s, true));
  EXPECT_FALSE(opens_after(30s, false));
  EXPECT_TRUE(opens_after(20s, true));
}

TEST_F(Tracker, AFindingThatFreshObjectsRefutedStartsOver) {
  const CheckResult stale{
      .kind = Kind::kCoreLeaked, .grace = 30s, .confirmed_at = Instant(), .findings = {fault}};
  tracker.update({stale}, now);
  now.monotonic += 30s;
  tracker.update({stale}, now);
  see(1s, {});
  EXPECT_TRUE(see(1s, {fault}).empty());
}

}  // namespace
}  // namespace cpuwarden::test
