#include "agent/base/date.h"
#include "agent/base/text.h"
#include "agent/io/environment.h"
#include "tests/support/expect.h"
#include "tests/support/must.h"
#include "tests/support/process.h"

namespace cpuwarden::test {
namespace {

const WallTime kNoon = must(parse_date_or_time("2030-06-15T12:00:00Z"));

TEST(PastTime, IsADurationAgoOrAnExactTime) {
  EXPECT_EQ(must(parse_past_time("2h", kNoon)), kNoon - 2h);
  EXPECT_EQ(must(parse_past_time(" 2030-06-15T13:59:59.25+02:00 ", kNoon)), kNoon - 750ms);
  for (const char* text : {"", "yesterday", "25:00", "03:12:61:00", "-2h", "2030-06-31 12:00"}) {
    EXPECT_TRUE(mentions(error_of(parse_past_time(text, kNoon)), "write one like 03:12")) << text;
  }
}

TEST(PastTime, ATimeOfDayIsTheLatestSuch) {
  const auto time_of_day = [](WallTime time) {
    return local_time(time).substr(std::size("2030-06-15"));
  };
  EXPECT_EQ(must(parse_past_time(time_of_day(kNoon - 61s), kNoon)), kNoon - 61s);
  EXPECT_EQ(must(parse_past_time(time_of_day(kNoon + 1min).substr(0, 5), kNoon)),
            kNoon + 1min - 24h);
}

TEST(PastTime, IsReadAsItIsPrinted) {
  EXPECT_EQ(must(parse_past_time(local_time(kNoon - 250ms, 3), kNoon)), kNoon - 250ms);
}

TEST(PastTime, ARangeMayBeUnderWayButNotSwapped) {
  const auto end_at = [](Duration start, Duration end) {
    return must(parse_range_end(local_time(kNoon + end).substr(11, 5), kNoon + start, kNoon)) -
           kNoon;
  };
  EXPECT_EQ(end_at(-2min, 3min), 3min);
  EXPECT_EQ(end_at(-5min, -3min), -3min);
  EXPECT_EQ(end_at(-3min, -5min), -5min);
  EXPECT_EQ(end_at(2min - 24h, 3min), 3min - 24h);
}

// Berlin's rule, which needs no zone files.
class InBerlin : public testing::Test {
 protected:
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs
  void SetUp() override {
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
  }
  void TearDown() override {
    before_.empty() ? unsetenv("TZ") : setenv("TZ", before_.c_str(), 1);
    tzset();
  }
  // NOLINTEND(concurrency-mt-unsafe)

  static std::string meaning(const char* typed, const char* now) {
    return rfc3339(must(parse_past_time(typed, must(parse_date_or_time(now)))));
  }

 private:
  std::string before_ = environment("TZ");
};

TEST_F(InBerlin, TheHourThatRepeatsIsTheLatestThatHasPassed) {
  EXPECT_EQ(meaning("02:30", "2025-10-26T00:40:00Z"), "2025-10-26T00:30:00Z");
  EXPECT_EQ(meaning("02:30", "2025-10-26T01:10:00Z"), "2025-10-26T00:30:00Z");
  EXPECT_EQ(meaning("02:30", "2025-10-26T01:40:00Z"), "2025-10-26T01:30:00Z");
  EXPECT_EQ(meaning("2025-07-01 12:00", "2025-12-01T00:00:00Z"), "2025-07-01T10:00:00Z");
}

TEST(CpuMask, IsReadAndWrittenAsTheKernelDoes) {
  EXPECT_EQ(must(CpuSet::parse_mask("0000fff3,ffffffff\n")), cpus("0-33,36-47"));
  EXPECT_EQ(must(CpuSet::parse_mask("1,0")), CpuSet{32});
  EXPECT_EQ(must(CpuSet::parse_mask("F00000001")), cpus("0,32-35"));  // irqbalance takes these
  EXPECT_EQ(cpus("0,64").mask(), "1,00000000,00000001");
  EXPECT_EQ(CpuSet().mask(), "0");
  for (const char* text : {"", "0-3", "ff,,ff", "0xff"}) {
    EXPECT_FALSE(CpuSet::parse_mask(text)) << text;
  }
}

TEST(ShellWord, ReachesTheProgramUnchanged) {
  for (const char* text : {"plain.service", "a b", "$(id)`id`", "it's", "", "*"}) {
    EXPECT_EQ(output_of({"sh", "-c", "printf %s. " + shell_word(text)}), text + std::string("."));
  }
}

}  // namespace
}  // namespace cpuwarden::test
