#include "agent/base/text.h"

#include "agent/base/quantity.h"
#include "agent/base/time.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

TEST(Text, InvalidUtf8IsReplacedAndValidIsKept) {
  EXPECT_EQ(valid_utf8("näme 😀"), "näme 😀");
  EXPECT_EQ(valid_utf8("a\xff"
                       "b"),
            "a\uFFFDb");
  EXPECT_EQ(valid_utf8("cut \xe2\x82"), "cut \uFFFD");
  EXPECT_EQ(valid_utf8("\xc0\xaf"), "\uFFFD");      // overlong
  EXPECT_EQ(valid_utf8("\xed\xa0\x80"), "\uFFFD");  // surrogate
}

TEST(Text, ControlCharactersNeverReachATerminal) {
  EXPECT_EQ(printable("\x1b[2J\n\xc2\x9b"), "\\u001b[2J\\u000a\\u009b");
  EXPECT_EQ(printable("\u061c\u200f\u2028"), "\\u061c\\u200f\\u2028");
}

TEST(CpuSet, ParsesAndPrintsTheKernelsFormat) {
  EXPECT_EQ(cpus("8, 0-3,2,63-65\n").str(), "0-3,8,63-65");
  EXPECT_TRUE(cpus("\n").empty());
  EXPECT_EQ(cpus("8191").phrase(), "CPU 8191");
  for (const char* bad : {"3-1", "a", "1,,2", "-1", "1-2-3", "0-99999999999", "8192"}) {
    EXPECT_FALSE(CpuSet::parse(bad)) << bad;
  }
}

TEST(CpuSet, AlgebraHoldsAcrossWords) {
  EXPECT_EQ(cpus("0-200") - cpus("2-200"), cpus("0-1"));
  EXPECT_EQ(cpus("1,130") & cpus("1-64"), CpuSet{1});
  EXPECT_EQ((cpus("1") | cpus("130")).size(), 2);
  EXPECT_TRUE(cpus("0-130").covers(cpus("64,130")));
  EXPECT_FALSE(cpus("0-63").intersects(cpus("64")));
}

TEST(Duration, ReadsGosSyntax) {
  EXPECT_EQ(must(parse_duration("0")), 0s);
  EXPECT_EQ(must(parse_duration("1m30s")), 90s);
  EXPECT_EQ(must(parse_duration("1.5h")), 90min);
  EXPECT_EQ(must(parse_duration("250ms")), 250ms);
  for (const char* bad : {"", "30", "s", "-1s", "1d", "1 s", "99999999h"}) {
    EXPECT_FALSE(parse_duration(bad)) << bad;
  }
}

TEST(Duration, PrintsInAUnitThatNeedsNoExponent) {
  const std::vector<std::pair<Duration, std::string>> cases = {{0s, "0s"},
                                                               {Duration(1), "1ns"},
                                                               {Duration(27), "27ns"},
                                                               {Duration(999), "999ns"},
                                                               {Duration(35'240), "35.2us"},
                                                               {Duration(999'499), "999us"},
                                                               {Duration(999'500), "1ms"},
                                                               {Duration(4'321'000), "4.32ms"},
                                                               {Duration(999'999'999), "1s"},
                                                               {90s, "90s"},
                                                               {2min, "2m"},
                                                               {24h * 365, "525600m"}};
  for (const auto& [duration, text] : cases) {
    EXPECT_EQ(format_duration(duration), text);
    EXPECT_TRUE(parse_duration(text)) << text;
  }
  EXPECT_EQ(format_duration(-5s), "-5s");
}

TEST(Time, PrintsRfc3339) {
  const WallTime time(1767323045s + 6ms);
  EXPECT_EQ(rfc3339(time), "2026-01-02T03:04:05Z");
  EXPECT_EQ(rfc3339(time, 6), "2026-01-02T03:04:05.006000Z");
}

TEST(Time, ReadsRfc3339WithItsOffset) {
  for (const char* text :
       {"2026-01-02T03:04:05Z", "2026-01-02T08:34:05.7+05:30", "2026-01-01T19:04:05-08:00"}) {
    EXPECT_EQ(parse_rfc3339(text), WallTime(1767323045s)) << text;
  }
  EXPECT_EQ(parse_rfc3339("2026-01-02T03:04:05"), std::nullopt);
}

Quantity quantity(std::string_view text) { return must(Quantity::parse(text)); }

TEST(Quantity, ReadsEverySuffixExactly) {
  EXPECT_EQ(quantity("1.5Gi").binary(), "1536Mi");
  EXPECT_EQ(quantity(".5").decimal(), "500m");
  EXPECT_EQ(quantity("1.").decimal(), "1");
  EXPECT_EQ(quantity("1E3").units(), 1000);
  EXPECT_EQ(quantity("1E").units(), 1'000'000'000'000'000'000);
  EXPECT_EQ(quantity("-12e-3").millis(), -12);
  EXPECT_EQ(quantity("100m") + quantity("200m"), quantity("0.3"));
  for (const char* bad : {"", "1K", "1KB", "1ki", "1..2", "m", "1e", "1 "}) {
    EXPECT_FALSE(Quantity::parse(bad)) << bad;
  }
}

TEST(Quantity, RoundsAwayFromZeroAndSaturates) {
  EXPECT_EQ(quantity("100m").units(), 1);
  EXPECT_EQ(quantity("0.0000000001").decimal(), "1n");
  EXPECT_EQ(quantity("1e-2000000000").decimal(), "1n");
  EXPECT_EQ(quantity("1e2000000000").units(), INT64_MAX);
  EXPECT_EQ(quantity("9000Ei").millis(), INT64_MAX);
}

TEST(InOneUnit, TwoAmountsShareAUnitAndStayApart) {
  const auto both = [](const char* one, const char* other, bool are_bytes) {
    const auto [first, second] =
        in_one_unit(Quantity::parse(one).value(), Quantity::parse(other).value(), are_bytes);
    return first + " " + second;
  };
  EXPECT_EQ(both("1500m", "2", false), "1.5 2");
  EXPECT_EQ(both("2k", "0", false), "2000 0");
  EXPECT_EQ(both("1536Mi", "1G", true), "1.5Gi 0.931Gi");
  EXPECT_EQ(both("1Gi", "1073741825", true), "1Gi 1.000000001Gi");
}

}  // namespace
}  // namespace cpuwarden::test
