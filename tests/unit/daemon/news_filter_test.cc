#include "agent/daemon/node/news_filter.h"

#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

class News : public testing::Test {
 protected:
  // Returns how many findings are told of as opened, and how many as closed.
  std::pair<int, int> audit(const Findings& open, Duration later = 15s) {
    const Audit after{.findings = open};
    last = filter.filter(FindingChanges::between(before, after), after, now += later);
    before = after;
    return {last.opened.size(), last.closed.size()};
  }

  static Finding gap(const std::string& resource, Severity severity = Severity::kInfo) {
    return {.kind = Kind::kIsolationGap,
            .subject = resource,
            .severity = severity,
            .resource = resource};
  }

  NewsFilter filter;
  Audit before;
  FindingChanges last;
  Instant now;
};

TEST_F(News, AllUntunedSettingsAreOneStateWhilePodsComeAndGo) {
  EXPECT_EQ(audit({gap("rps"), gap("systemd")}), std::pair(1, 0));
  EXPECT_TRUE(mentions(last.opened.at(0).message, "rps, systemd"));
  EXPECT_EQ(audit({}), std::pair(0, 0));
  EXPECT_EQ(audit({gap("rps"), gap("workqueue")}, 14min), std::pair(0, 0));
  EXPECT_EQ(audit({}, 14min), std::pair(0, 0));
  EXPECT_EQ(audit({}, 1min), std::pair(0, 1));
}

TEST_F(News, AnInfoFindingThatFlapsIsToldOnceAndAWarningEachTime) {
  Finding intruded{.kind = Kind::kCoreIntruded, .severity = Severity::kInfo};
  EXPECT_EQ(audit({intruded}), std::pair(1, 0));
  EXPECT_EQ(audit({}), std::pair(0, 0));
  EXPECT_EQ(audit({intruded}), std::pair(0, 0));
  intruded.severity = Severity::kWarning;
  EXPECT_EQ(audit({intruded, gap("rps", Severity::kWarning)}), std::pair(2, 0));
  EXPECT_EQ(audit({}), std::pair(0, 2));
  EXPECT_EQ(audit({}, 1h), std::pair(0, 0));
}

}  // namespace
}  // namespace cpuwarden::test
