// The figures that the fleet dashboard works out, by promtool from made-up series.
#include <algorithm>

#include <regex>

#include "agent/io/json_writer.h"
#include "tests/support/chart.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

// As Grafana would fill it in for the last two hours.
std::string fleet_query(std::string_view title) {
  const Document dashboard = must(Document::parse(read_text(kChart + "/dashboards/fleet.json")));
  const auto panels = dashboard["panels"].items();
  const auto panel = std::ranges::find(panels, title, [](Json one) { return one["title"].text(); });
  std::string query = panels.at(panel - panels.begin())["targets"].items().at(0)["expr"].text();
  for (const auto& [variable, value] : {std::pair{R"(\$node)", ".*"},
                                        {R"(\$__range)", "7199s"},
                                        {R"(\$__rate_interval)", "2m"},
                                        {R"(\$__interval)", "1m"},
                                        {R"(\$\{__interval_ms\})", "60000"}}) {
    query = std::regex_replace(query, std::regex(variable), value);
  }
  return query;
}

void expect_samples(const std::string& query, std::string_view series, std::string_view samples) {
  const Scratch files;
  const Finished done =
      run({"promtool", "test", "rules",
           files.write("test.yaml",
                       fmt::format("tests: [{{interval: 1m, input_series: [{}], promql_expr_test: "
                                   "[{{expr: {}, eval_time: 3h, exp_samples: [{}]}}]}}]",
                                   series, json_string(query), samples))});
  EXPECT_EQ(done.status, 0) << done.out << done.err;
}

TEST(FleetDashboard, IdleHoursGoToThePodThatHeldTheCpuAtTheTime) {
  NEEDS(is_installed("promtool"), "promtool");
  // CPU 1 is shared, 2 changes hands an hour before the end, 3 is half unused and 4 is busy.
  expect_samples(fmt::format("round({}, 0.001)", fleet_query("Idle pinned cores")), R"(
{series: 'cpuwarden_cpu_seconds_total{job="cpuwarden",node="a",cpu="1",by="idle"}', values: 0+60x180},
{series: 'cpuwarden_cpu_seconds_total{job="cpuwarden",node="a",cpu="2",by="idle"}', values: 0+60x180},
{series: 'cpuwarden_cpu_seconds_total{job="cpuwarden",node="a",cpu="3",by="idle"}', values: 0+20x180},
{series: 'cpuwarden_cpu_seconds_total{job="cpuwarden",node="a",cpu="3",by="host"}', values: 0+10x180},
{series: 'cpuwarden_cpu_seconds_total{job="cpuwarden",node="a",cpu="3",by="owner"}', values: 0+30x180},
{series: 'cpuwarden_cpu_seconds_total{job="cpuwarden",node="a",cpu="4",by="idle"}', values: 0+0x180},
{series: 'cpuwarden_cpu_owner_info{job="cpuwarden",node="a",cpu="2",namespace="n",pod="old"}', values: 1+0x120 stale},
{series: 'cpuwarden_cpu_owner_info{job="cpuwarden",node="a",cpu="2",namespace="n",pod="new"}', values: _x121 1+0x59},
{series: 'cpuwarden_cpu_owner_info{job="cpuwarden",node="a",cpu="3",namespace="n",pod="new"}', values: 1+0x180},
{series: 'cpuwarden_cpu_owner_info{job="cpuwarden",node="a",cpu="4",namespace="n",pod="busy"}', values: 1+0x180})",
                 R"(
{labels: '{node="a",namespace="n",pod="old"}', value: 1},
{labels: '{node="a",namespace="n",pod="new"}', value: 2},
{labels: '{node="a",namespace="n",pod="busy"}', value: 0})");
}

TEST(FleetDashboard, AFreeCoreIsPinnableOnlyWhereTheKubeletWouldPinIt) {
  NEEDS(is_installed("promtool"), "promtool");
  expect_samples(fleet_query("Free pinnable cores"), R"(
{series: 'cpuwarden_numa_free_whole_cores{job="cpuwarden",node="static",numa_node="1"}', values: 3+0x180},
{series: 'cpuwarden_numa_largest_fit_cpus{job="cpuwarden",node="static",numa_node="1"}', values: 7+0x180},
{series: 'cpuwarden_numa_free_whole_cores{job="cpuwarden",node="none",numa_node="0"}', values: 8+0x180},
{series: 'cpuwarden_numa_largest_fit_cpus{job="cpuwarden",node="none",numa_node="0"}', values: 0+0x180})",
                 R"(
{labels: '{node="static",numa_node="1"}', value: 3},
{labels: '{node="none",numa_node="0"}', value: 0})");
}

}  // namespace
}  // namespace cpuwarden::test
