#include "agent/report/stall_totals.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

const PodName kPoller{"ran", "dpdk"};

StallReading reading_of(const std::string& culprit, Duration time) {
  StallReading reading{.cpu = 2, .pod = kPoller, .culprits = {{{.name = culprit}, {2}, time}}};
  reading.causes.front().time = time;
  return reading;
}

TEST(StallCounter, SeriesStayFewAndLoseNoTimeWhenNamesNeverRepeat) {
  StallCounter counter;
  std::set<std::string> ever;
  Instant now(1h);
  for (int i = 0; i < 900; ++i) {  // for an hour
    counter.add({reading_of(fmt::format("job-{}", i), 1ms)}, now += 4s);
    const PodStallTotals totals = counter.totals({2}).pods.at(kPoller);
    ASSERT_LE(totals.culprits.size(), StallCounter::kMostCulprits);
    for (const auto& [culprit, time] : totals.culprits) {
      ever.insert(culprit.name);
    }
  }
  EXPECT_LE(ever.size(), StallCounter::kMostCulprits + 60);
  const PodStallTotals totals = counter.totals({2}).pods.at(kPoller);
  EXPECT_EQ(totals.time, 900ms);
  EXPECT_EQ(totals.others.front(), (900 - std::ssize(ever)) * 1ms);
}

TEST(StallCounter, ASmallTradeDoesNotKeepOutALargeBurstJustAfterIt) {
  StallCounter counter;
  const Instant now(1h);
  for (int i = 0; i < 20; ++i) {
    counter.add({reading_of(fmt::format("job-{}", i), (i + 1) * std::chrono::microseconds(200))},
                now);
  }
  counter.add({reading_of("backup", 400ms)}, now + 1s);
  EXPECT_EQ(counter.totals({2}).pods.at(kPoller).culprits.at({.name = "backup"}), 400ms);
}

TEST(StallCounter, ALargeNewcomerGetsASeriesAndKeepsIt) {
  StallCounter counter;
  Instant now(1h);
  for (int i = 0; i < 100; ++i) {
    counter.add({reading_of(i < 20 ? "ignored" : "backup", i < 20 ? 0ms : 50ms),
                 reading_of(fmt::format("job-{}", i), 1ms)},
                now += 4s);
  }
  EXPECT_GE(counter.totals({2}).pods.at(kPoller).culprits.at({.name = "backup"}), 65 * 50ms);
  EXPECT_TRUE(counter.totals({3}).cpus.empty());
}

}  // namespace
}  // namespace cpuwarden::test
