// The agent's CPU time and memory beside node_exporter's. See docs/performance.md.
#include <thread>

#include "agent/base/text.h"
#include "agent/daemon/node/audit_schedule.h"
#include "tests/bench/busy_node.h"
#include "tests/bench/scraped.h"

namespace cpuwarden::test {
namespace {

constexpr int kRounds = AuditSchedule::kFullSweep / kScrapeInterval;  // one whole cycle of audits

void measure() {
  const BusyNode node(kFullNode);
  const Agent agent(node.flags());
  const NodeExporter exporter;
  Scraped ours(agent);
  Scraped theirs(exporter);
  std::this_thread::sleep_for(kTimeToSettle);
  scrape_in_turn({&ours, &theirs}, kRounds);
  node.confirm_watched_by(agent);

  fmt::print("CPU time in {} and memory; {} pods, {} scrapes each, in turn\n",
             format_duration(kScrapeInterval), kFullNode, kRounds);
  print_costs("node_exporter", theirs);
  print_costs("cpuwarden", ours);
  print_verdict("mean CPU, of node_exporter", "x",
                {ours.cpu_ms.mean() / theirs.cpu_ms.mean(), 1, 0.33});
  print_verdict("RSS, of node_exporter", "x",
                {ours.rss_mb.median() / theirs.rss_mb.median(), 1, 0.6});
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
