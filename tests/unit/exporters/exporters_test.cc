#include "exporters/http/routes.h"
#include "exporters/metric_set.h"
#include "exporters/prometheus.h"
#include "tests/support/agent.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

std::string scrape_of(Audit audit) {
  return render_metrics({.audit = std::make_shared<Audit>(std::move(audit))});
}

TEST(Metrics, LabelValuesAreEscapedAndValid) {
  const std::string scrape =
      scrape_of({.findings = {{.kind = Kind::kCoreLeaked, .pod = "a\"b\\c\nd\xff"}}});
  EXPECT_TRUE(mentions(scrape, "pod=\"a\\\"b\\\\c\\nd\uFFFD\""));
}

TEST(Metrics, NamesThatAreEqualOnceEscapedMakeOneSeries) {
  MetricSet metrics;
  const Metric counter = metrics.counter("c", "C.");
  for (const char* name : {"a\x1b", "a\\u001b", "b\xfe", "b\xff", "c\r"}) {
    counter.add({{"name", name}}, 1);
  }
  EXPECT_TRUE(std::move(metrics).serialize().ends_with(
      "counter\n"
      "cpuwarden_c{name=\"a\\\\u001b\"} 2\ncpuwarden_c{name=\"b\uFFFD\"} "
      "2\ncpuwarden_c{name=\"c\\\\u000d\"} 1\n"));
}

TEST(Metrics, FindingSeriesAreCappedAndTheRestCounted) {
  Audit audit;
  for (int i = 0; i < 250; ++i) {
    audit.findings.push_back({.kind = Kind::kCoreLeaked, .subject = std::to_string(i)});
  }
  audit.findings.push_back({.kind = Kind::kEppDrift});
  audit.findings.push_back({.kind = Kind::kCniCacheStale, .severity = Severity::kInfo});
  const std::string scrape = scrape_of(audit);
  EXPECT_EQ(metric_in(scrape, "finding_info"), 200);
  EXPECT_EQ(metric_in(scrape, "finding_info", {"epp_drift"}), 1);
  EXPECT_EQ(metric_in(scrape, "finding_info", {"cni_cache_stale"}), std::nullopt);
  EXPECT_EQ(metric_in(scrape, "finding_info_omitted"), 52);
  EXPECT_EQ(metric_in(scrape, "findings"), 252);
}

TEST(Metrics, InterleavedFamiliesStayWholeUnderOneHeading) {
  for (const std::size_t count : {1, 300}) {
    MetricSet set;
    const Metric level = set.gauge("level", "A level.");
    set.gauge("empty", "It has no series.");
    const Metric total = set.counter("total", "A total.");
    std::string levels = "# HELP cpuwarden_level A level.\n# TYPE cpuwarden_level gauge\n";
    std::string totals = "# HELP cpuwarden_total A total.\n# TYPE cpuwarden_total counter\n";
    for (std::size_t i = 0; i < count; ++i) {
      level.add({{"i", std::to_string(i)}}, 1);
      total.add({{"i", std::to_string(i)}}, 2);
      levels += fmt::format("cpuwarden_level{{i=\"{}\"}} 1\n", i);
      totals += fmt::format("cpuwarden_total{{i=\"{}\"}} 2\n", i);
    }
    EXPECT_EQ(std::move(set).serialize(), levels + totals) << count;
  }
}

TEST(Probes, DependOnTheLoopAndNotOnFindings) {
  ReportStore store(Instant(0s));
  EXPECT_EQ(store.answer("/healthz", Instant(1s)).status, 200U);
  EXPECT_EQ(store.answer("/readyz", Instant(1s)).status, 503U);
  const Audit audit{.findings = {{.severity = Severity::kCritical}}};
  store.publish({std::make_shared<Audit>(audit), std::make_shared<Observation>()}, Instant(2s));
  EXPECT_EQ(store.answer("/readyz", Instant(3s)).status, 200U);
  EXPECT_EQ(store.answer("/healthz", Instant(3s)).status, 200U);
  EXPECT_EQ(store.answer("/healthz", Instant(3min)).status, 503U);
}

}  // namespace
}  // namespace cpuwarden::test
