#include "exporters/stall_metrics.h"

#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

// Rules and dashboards match `le` as text.
TEST(StallMetrics, BucketsKeepTheirBoundsAndAddUp) {
  Observation observation;
  PodStallTotals& pod = observation.stall_totals.pods[{"telco", "dpdk"}];
  pod.buckets.fill(1);
  MetricSet set;
  add_stall_metrics(observation, set);
  const std::string scrape = std::move(set).serialize();
  for (int count = 0; const char* bound : {"1e-05", "5e-05", "0.0001", "0.0005", "0.001", "0.005",
                                           "0.01", "0.1", "1", "+Inf"}) {
    EXPECT_TRUE(mentions(scrape, fmt::format("pod=\"dpdk\",le=\"{}\"}} {}\n", bound, ++count)));
  }
}

}  // namespace
}  // namespace cpuwarden::test
