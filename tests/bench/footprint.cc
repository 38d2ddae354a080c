// The agent's CPU time and memory beside node_exporter's. See docs/performance.md.
#include <thread>

#include "agent/base/text.h"
#include "tests/bench/busy_node.h"
#include "tests/bench/node_api.h"
#include "tests/bench/scraped.h"

namespace cpuwarden::test {
namespace {

void measure() {
  const BusyNode node(kFullNode);
  const NodeApi api(kFullNode);
  const Scratch second_state;
  const Agent agent(node.flags_without_specs() + api.flags());
  const Agent offline(node.flags() + Arguments{"--path.state", second_state.root()});
  const NodeExporter exporter;
  Scraped ours(agent);
  Scraped without_api(offline);
  Scraped theirs(exporter);
  std::this_thread::sleep_for(kTimeToRest);
  scrape_in_turn({&ours, &without_api, &theirs}, kScrapes);
  node.confirm_watched_by(agent);
  node.confirm_watched_by(offline);

  fmt::print("CPU time in {} and memory; {} pods at rest, {} scrapes each, in turn\n",
             format_duration(kScrapeInterval), kFullNode, kScrapes);
  print_costs("node_exporter", theirs);
  print_costs("cpuwarden", ours);
  print_costs("without the API", without_api);
  print_verdict("mean CPU, of node_exporter", "x",
                {ours.cpu_ms.mean() / theirs.cpu_ms.mean(), 1.5, 0.75});
  print_verdict("RSS and BPF maps, of node_exporter", "x",
                {(ours.rss_mb.median() + ours.map_megabytes()) / theirs.rss_mb.median(), 1, 0.6});
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
