#include "agent/findings/finding_collector.h"

#include "agent/findings/finding_tracker.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

constexpr int kBound = FindingCollector::kMostDetailed;

class Flood : public testing::Test {
 protected:
  // Reports the findings from `first` up to `end`, and then `others`.
  void audit(int first, int end, Duration later, const Findings& others = {}) {
    now = {now.monotonic + later, now.wall + later};
    const DetailPolicy policy{tracker.detailed_keys(), rules, now.wall};
    CheckResult result{.kind = Kind::kCgroupOrphaned, .grace = 30s};
    FindingCollector collector(policy, result);
    for (int i = first; i < end; ++i) {
      collector.add({.subject = std::to_string(i), .ns = "flood"});
    }
    for (const Finding& finding : others) {
      collector.add(finding);
    }
    collector.finish();
    tracker.update({result}, now);
  }

  [[nodiscard]] std::size_t omitted() const {
    return tracker.omitted().empty() ? 0 : tracker.omitted().front().count;
  }

  FindingTracker tracker;
  IgnoreRules rules;
  Now now{Instant(1h), WallTime(1h)};
};

TEST_F(Flood, IsCountedExactlyAndOnlyOnceItHasLasted) {
  audit(0, kBound + 50, 0s);
  audit(0, kBound + 70, 29s);
  EXPECT_EQ(omitted(), 0U);
  audit(0, kBound + 70, 1s);
  EXPECT_EQ(std::ssize(tracker.open()), kBound);
  EXPECT_EQ(omitted(), 50U);
}

TEST_F(Flood, TakesTheDetailsFromNoOpenFinding) {
  audit(500, 500 + kBound, 0s);
  audit(500, 500 + kBound, 30s);
  const Findings before = tracker.open();
  audit(0, 500 + kBound, 1s);
  EXPECT_TRUE(tracker.open() == before);
}

TEST_F(Flood, AFindingKeepsItsAgeWhenItGetsItsDetails) {
  audit(0, kBound + 1, 0s);
  audit(0, kBound + 1, 30s);
  audit(kBound, kBound + 1, 1s);
  EXPECT_EQ(tracker.open().at(0).since, WallTime(1h));
  EXPECT_TRUE(tracker.omitted().empty());
}

TEST_F(Flood, HidesNeitherAWorseFindingNorOneThatIsNotIgnored) {
  rules = {{.patterns = {{"namespace", {"flood"}}}, .silence = {.expires = WallTime::max()}}};
  const Findings others = {{.subject = "worse", .severity = Severity::kCritical},
                           {.subject = "loud"}};
  audit(0, kBound + 5, 0s, others);
  audit(0, kBound + 5, 30s, others);
  EXPECT_EQ(std::ssize(tracker.open()), kBound + 2);
  EXPECT_TRUE(tracker.omitted() ==
              (std::vector<OmittedFindings>{{Kind::kCgroupOrphaned, Severity::kWarning, true, 5}}));
}

TEST_F(Flood, ARestoredFindingKeepsItsAgeThoughItsSteadyPartWasNotSaved) {
  tracker.restore({.kind = Kind::kCgroupOrphaned, .subject = "a", .since = WallTime(1min)}, now);
  audit(0, 0, 1s, {{.subject = "a", .steady = "0-3"}});
  EXPECT_EQ(tracker.open().at(0).since, WallTime(1min));
}

}  // namespace
}  // namespace cpuwarden::test
