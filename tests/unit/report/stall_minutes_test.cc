#include "agent/report/stall_minutes.h"

#include <algorithm>

#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

StallReading one_stall(int cpu, Duration length) {
  StallReading reading{.cpu = cpu, .stalls = {{.length = length}}};
  reading.causes.front() = {length, 1};
  return reading;
}

TEST(StallMinutes, SumsEachCpusMinuteAndLeavesAGapUnknown) {
  StallMinutes minutes;
  minutes.add({one_stall(7, 1ms), one_stall(2, 5ms)}, Instant(10min));
  const StallMinutes published = minutes;
  minutes.add({one_stall(7, 3ms)}, Instant(10min + 59s));
  minutes.add({{.cpu = 7}}, Instant(12min));
  const auto hour = minutes.up_to(Instant(12min + 30s));
  EXPECT_EQ(hour.at(57)->find(7)->stalled, 4ms);
  EXPECT_EQ(hour.at(57)->find(7)->longest, 3ms);
  EXPECT_EQ(hour.at(57)->find(2)->stalled, 5ms);
  EXPECT_EQ(hour.at(58), nullptr);
  EXPECT_EQ(hour.at(59)->find(7)->stalled, 0ms);
  EXPECT_EQ(hour.at(59)->find(2), nullptr);
  EXPECT_EQ(published.up_to(Instant(10min)).back()->find(7)->stalled, 1ms);
}

TEST(StallMinutes, KeepsOneHour) {
  StallMinutes minutes;
  minutes.add({one_stall(2, 1ms)}, Instant(1min));
  EXPECT_NE(minutes.up_to(Instant(60min)).front(), nullptr);
  EXPECT_EQ(std::ranges::count(minutes.up_to(Instant(61min)), nullptr), 60);
  minutes.add({one_stall(2, 1ms)}, Instant(61min));
  EXPECT_EQ(minutes.up_to(Instant(1min)).back(), nullptr);
}

}  // namespace
}  // namespace cpuwarden::test
