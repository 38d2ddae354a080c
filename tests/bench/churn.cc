// The agent's CPU time beside node_exporter's while pods and cgroups come and go. See
// docs/performance.md.
#include <thread>

#include "agent/base/text.h"
#include "tests/bench/busy_node.h"
#include "tests/bench/node_api.h"
#include "tests/bench/scraped.h"

namespace cpuwarden::test {
namespace {

constexpr Duration kReplacementInterval = 5s;
constexpr int kPinnedOneIn = 10;
constexpr Duration kBetweenSteps = 150ms;
constexpr Duration kHostCgroupInterval = 100ms;

// The last pod stays, so that the agent's work can be confirmed by it.
void replace_pods(BusyNode& node, NodeApi& api, const std::stop_token& stop) {
  const auto pause = [] { std::this_thread::sleep_for(kBetweenSteps); };
  Instant next = std::chrono::steady_clock::now();
  for (int turn = 1, pinned = 0; !stop.stop_requested(); ++turn) {
    const int fresh = kFullNode + turn;
    const bool is_pinned = turn % kPinnedOneIn == 0;
    const int old = is_pinned ? std::exchange(pinned, fresh) : turn;
    api.send_event("MODIFIED", old, /*is_deleting=*/true);
    pause();
    node.stop_pod(old, is_pinned, pause);
    api.send_event("MODIFIED", old, /*is_deleting=*/true);
    api.send_event("DELETED", old, /*is_deleting=*/true);
    pause();
    api.send_event("ADDED", fresh);
    pause();
    node.start_pod(fresh, is_pinned, pause);
    pause();
    api.send_event("MODIFIED", fresh);
    std::this_thread::sleep_until(next += kReplacementInterval);
  }
}

// Each is a unit with a name of its own, as systemd-run or a login makes.
void churn_host_cgroups(const BusyNode& node, const std::stop_token& stop) {
  const std::string slice = node.top() + ".slice";
  node.make_cgroup(slice);
  for (int i = 0; !stop.stop_requested(); ++i) {
    const std::string unit = fmt::format("{}/run-{}.scope", slice, i);
    node.make_cgroup(unit);
    std::this_thread::sleep_for(kHostCgroupInterval);
    node.remove_cgroup(unit);
  }
  node.remove_cgroup(slice);
}

void measure() {
  BusyNode node(kFullNode);
  NodeApi api(kFullNode);
  const Agent agent(node.flags_without_specs() + api.flags());
  const NodeExporter exporter;
  std::this_thread::sleep_for(kTimeToRest);
  fmt::print("CPU time in {}; {} pods, one replaced every {}\n", format_duration(kScrapeInterval),
             kFullNode, format_duration(kReplacementInterval));
  const auto compare = [&](std::string_view what) {
    Scraped ours(agent);
    Scraped theirs(exporter);
    scrape_in_turn({&ours, &theirs}, kScrapes);
    node.confirm_watched_by(agent);
    print_costs("node_exporter", theirs);
    print_costs("cpuwarden", ours);
    print_verdict(what, "x", {ours.cpu_ms.mean() / theirs.cpu_ms.mean(), 2, 1});
  };
  const std::jthread pods([&](const std::stop_token& stop) { replace_pods(node, api, stop); });
  compare("mean CPU, of node_exporter");
  const std::jthread host([&](const std::stop_token& stop) { churn_host_cgroups(node, stop); });
  compare("with 10 host cgroups a second");
  if (!(agent.metric("container_cpu_seconds_total", {BusyNode::pod(kFullNode + 41) + '"'}) > 0)) {
    throw std::runtime_error("the agent has not followed the new pods");
  }
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
