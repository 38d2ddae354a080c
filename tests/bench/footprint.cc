// The agent's CPU time and memory beside node_exporter's. See docs/performance.md.
#include <algorithm>
#include <thread>

#include "agent/base/text.h"
#include "tests/bench/busy_node.h"
#include "tests/bench/node_api.h"
#include "tests/bench/scraped.h"

namespace cpuwarden::test {
namespace {

constexpr int kScrapes = 2 * kCycleOfScrapes;

void count_libraries() {
  const std::string listing = output_of({"ldd", cpuwarden_binary()});
  const auto lines = split(trim(listing), '\n');
  const auto is_unwanted = [](std::string_view line) {
    return std::ranges::any_of(std::array{"ldap", "lber", "sasl", "krb5", "rtmp", "ssh"},
                               [&](const char* name) { return line.contains(name); });
  };
  print_verdict("lines that ldd prints", "", {static_cast<double>(lines.size()), 20});
  print_verdict("for LDAP, Kerberos, RTMP or SSH", "",
                {static_cast<double>(std::ranges::count_if(lines, is_unwanted)), 0});
}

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
                {ours.cpu_ms.mean() / theirs.cpu_ms.mean(), 0.5, 0.33});
  print_verdict("RSS, of node_exporter", "x",
                {ours.rss_mb.median() / theirs.rss_mb.median(), 0.75, 0.5});
  print_verdict("RSS without the API", "x",
                {without_api.rss_mb.median() / theirs.rss_mb.median(), 0.6, 0.5});
  count_libraries();
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
