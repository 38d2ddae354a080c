#include "agent/node/derive/sizing/sizing.h"

#include <random>

#include <numeric>
#include "agent/node/derive/sizing/forecast.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

using Periods = std::vector<std::int64_t>;

Quantity millis(std::int64_t amount) { return Quantity::from_millis(amount); }

Periods repeated(const Periods& pattern, std::size_t length) {
  Periods all;
  while (all.size() < length) {
    all.push_back(pattern[all.size() % pattern.size()]);
  }
  return all;
}

// An hour of a Deployment's container, which requests 100m.
ContainerDemand hour_of(const Periods& pattern, int hour = 0, std::int64_t limit = 0) {
  const Periods periods = repeated(pattern, 36'000);
  const WallTime start = WallTime(1000 * 24h) + (hour * 1h);
  ContainerDemand demand{{.range = {start, start + 1h},
                          .pod = {"shop", "web-1"},
                          .container = "app",
                          .workload = "web",
                          .spec = CpuSpec{"deployment", millis(100), millis(limit)},
                          .limit = millis(limit),
                          .observed = 1h},
                         QuotaReplay().add(periods)};
  demand.ran = std::chrono::microseconds(100) * std::reduce(periods.begin(), periods.end());
  if (limit > 0) {
    demand.periods = 36'000;
    demand.throttled_periods =
        std::llround(36'000 * throttling_under(millis(limit), demand.curve).share);
  }
  return demand;
}

ContainerSizing sized(const std::vector<ContainerDemand>& records, bool is_of_all_replicas = true) {
  Sizer sizer({});
  for (const ContainerDemand& record : records) {
    sizer.add(record);
  }
  ContainerSizing sizing = std::move(sizer).finish();
  sizing.running_pods = 1;
  advise(sizing, 0.01, is_of_all_replicas);
  return sizing;
}

std::vector<ContainerDemand> day_of(ContainerDemand hour) {
  std::vector<ContainerDemand> day;
  for (; day.size() < 24; hour.range = {hour.range.until, hour.range.until + 1h}) {
    day.push_back(hour);
  }
  return day;
}

TEST(QuotaReplay, ABacklogThrottlesLaterPeriodsAndOnlyPeriodsNearWorkCount) {
  const ThrottlingCurve curve = QuotaReplay().add(repeated({500, 0, 0, 0, 0, 0, 0, 0}, 800));
  // At 200m it runs in three periods, is throttled in two, and the timer runs for one more.
  EXPECT_DOUBLE_EQ(throttling_under(millis(200), curve).share, 2.0 / 4);
  EXPECT_DOUBLE_EQ(throttling_under(millis(300), curve).share, 1.0 / 3);
  EXPECT_DOUBLE_EQ(throttling_under(millis(300), curve).share_with_burst, 0);
  EXPECT_DOUBLE_EQ(throttling_under(millis(500), curve).share, 0);
  EXPECT_DOUBLE_EQ(throttling_under(millis(500), curve).periods, 200);
  EXPECT_EQ(least_limit(curve, 0.01), millis(500));
  EXPECT_EQ(least_limit(curve, 0.4), millis(250));
}

TEST(QuotaReplay, TheCurveDoesNotDependOnHowOftenItIsRead) {
  std::mt19937 random(3);  // NOLINT(*-random-generator-seed, cert-*): runs must be alike
  Periods periods(3000);
  std::ranges::generate(periods, [&] { return random() % 4 == 0 ? random() % 900 : random() % 4; });
  const ThrottlingCurve whole = QuotaReplay().add(periods);
  QuotaReplay replay;
  ThrottlingCurve parts;
  for (std::span rest(periods); !rest.empty();) {
    const std::size_t length = std::min<std::size_t>(rest.size(), random() % 7);
    parts += replay.add(rest.first(length));
    rest = rest.subspan(length);
  }
  EXPECT_EQ(parts.periods, whole.periods);
  EXPECT_EQ(parts.throttled, whole.throttled);
  EXPECT_EQ(parts.throttled_with_burst, whole.throttled_with_burst);
}

TEST(Sizer, ADailyPeakIsNotAveragedAway) {
  std::vector<ContainerDemand> day = day_of(hour_of({100}));
  day[9] = hour_of({100, 100, 100, 100, 100, 100, 100, 100, 100, 700}, 9);
  EXPECT_EQ(sized(day).needed_limit, millis(700));
  EXPECT_FALSE(sized(day).is_lower_bound());
}

TEST(Sizer, AThrottledContainerGetsTheCommandAndItsUndo) {
  const ContainerSizing sizing =
      sized({hour_of({40, 40, 40, 40, 40, 40, 40, 40, 40, 350}, 0, 200)});
  EXPECT_TRUE(
      mentions(sizing.advice,
               "Its limit of 200m throttled it in 10% of the periods. A limit of 350m keeps"));
  EXPECT_TRUE(mentions(sizing.advice, "A CFS burst as large as its quota would leave 0%."));
  EXPECT_EQ(sizing.remedy.command,
            "kubectl -n shop set resources deployment/web -c app --limits=cpu=350m");
  EXPECT_EQ(sizing.remedy.undo,
            "kubectl -n shop set resources deployment/web -c app --limits=cpu=200m");
}

TEST(Sizer, AContainerThatHasWhatItNeedsGetsNoCommandAndNoLimit) {
  EXPECT_EQ(sized(day_of(hour_of({90}, 0, 4000))).remedy, Remedy{});
  EXPECT_EQ(sized(day_of(hour_of({90}))).remedy, Remedy{});
}

TEST(Sizer, HiddenDemandIsABoundUntilTheLimitHasBeenRaised) {
  ContainerDemand clipped = hour_of({200}, 0, 200);
  clipped.throttled_periods = clipped.periods;
  const ContainerSizing hidden = sized({clipped});
  EXPECT_TRUE(hidden.is_lower_bound());
  EXPECT_TRUE(mentions(hidden.advice, "It needs at least 220m, so try 400m and ask again."));
  const ContainerSizing later = sized({clipped, hour_of({300}, 1, 400)});
  EXPECT_FALSE(later.is_lower_bound());
  EXPECT_EQ(later.needed_limit, millis(300));
  EXPECT_EQ(later.throttled_periods, 0U);
}

TEST(Sizer, TheKernelsCountOutranksTheReplay) {
  ContainerDemand hour = hour_of({180}, 0, 200);
  hour.throttled_periods = hour.periods / 10;
  EXPECT_EQ(sized({hour}).needed_limit, millis(220));
}

TEST(Sizer, NothingIsLoweredBeforeADayOrForSomeOfTheReplicas) {
  ContainerDemand hour = hour_of({100, 300});
  hour.spec = CpuSpec{"deployment", millis(2000)};
  EXPECT_TRUE(sized(day_of(hour)).remedy.command.ends_with(" --requests=cpu=250m"));
  EXPECT_EQ(sized(day_of(hour), false).remedy, Remedy{});
  EXPECT_EQ(sized({hour}).remedy, Remedy{});
  EXPECT_EQ(sized({hour}).spare_cpus(), millis(1750));
}

TEST(Sizer, AGuaranteedPodStaysOneAndIsNotPinnedByAccident) {
  ContainerDemand hour = hour_of({50, 50, 50, 50, 50, 50, 50, 50, 50, 1000}, 0, 500);
  hour.spec = CpuSpec{"statefulset", millis(500), millis(500), true};
  EXPECT_TRUE(sized({hour}).remedy.command.ends_with(" --requests=cpu=1100m --limits=cpu=1100m"));
}

TEST(Sizer, APinnedContainerKeepsWholeCoresForItsPeaks) {
  ContainerDemand hour = hour_of({500, 2500});
  hour.exclusive_cpus = 8;
  hour.idle_pinned = (8 * 1h) - hour.ran;
  hour.spec = CpuSpec{"daemonset", millis(8000), millis(8000), true};
  const ContainerSizing sizing = sized(day_of(hour));
  EXPECT_TRUE(mentions(sizing.advice, "It left 156 core-hours of its 8 exclusive CPUs idle"));
  EXPECT_TRUE(sizing.remedy.command.ends_with(" --requests=cpu=4 --limits=cpu=4"));
}

TEST(Sizer, WaitsRaiseTheRequestAndSuggestPinning) {
  ContainerDemand hour = hour_of({100, 700});
  const ContainerSizing quiet = sized({hour});
  EXPECT_EQ(quiet.needed_request(), millis(500));
  EXPECT_EQ(quiet.cpus_to_pin(), 0);
  hour.waited_for_others = hour.ran / 2;
  const ContainerSizing contended = sized({hour});
  EXPECT_TRUE(contended.remedy.command.ends_with(" --requests=cpu=700m"));
  EXPECT_TRUE(mentions(contended.advice,
                       "With 1 exclusive CPU it would have been spared 12m of "
                       "waiting for others, but no NUMA node has room"));
}

TEST(Sizer, APodWithNoTemplateOrAnotherPeriodGetsNoCommand) {
  ContainerDemand hour = hour_of({10, 10, 10, 10, 400}, 0, 200);
  hour.spec = CpuSpec{"", millis(100), millis(200)};
  EXPECT_EQ(sized({hour}).remedy.summary,
            "In whatever makes the pod, set the CPU limit to 400m for container app.");
  hour.has_unusual_period = true;
  EXPECT_EQ(sized({hour}).remedy, Remedy{});
}

TEST(Sizer, ReplicasMergeByTheirWorstButNotByOneThatHasJustStarted) {
  ContainerSizing gone = sized({hour_of({10, 600})});
  gone.running_pods = 0;
  ContainerSizing fresh = sized({hour_of({3000}, 2)});
  fresh.observed = 1min;
  ContainerSizing other = gone;
  other.workload = "ended";
  const auto workloads = by_workload({fresh, sized({hour_of({200}, 1)}), gone, other});
  ASSERT_EQ(workloads.size(), 1U);
  EXPECT_EQ(workloads[0].needed_limit, millis(600));
  EXPECT_EQ(workloads[0].running_pods, 2);
}

TEST(Sizer, ABadQuantityOrPercentageIsRefused) {
  for (const char* text : {"", "abc", "-1", "0", "5m", "1Gi", "1,5"}) {
    EXPECT_TRUE(mentions(error_of(parse_cpu_limit(text)), "write one like 500m")) << text;
  }
  for (const char* text : {"", "-1", "100", "nan", "1%%"}) {
    EXPECT_FALSE(parse_throttled_target(text)) << text;
  }
  EXPECT_DOUBLE_EQ(must(parse_throttled_target("0.5%")), 0.005);
}

}  // namespace
}  // namespace cpuwarden::test
