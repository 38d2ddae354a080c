// How long each command and route takes, on a small and a large node. See docs/performance.md.
#include <thread>

#include "agent/base/text.h"
#include "tests/bench/busy_node.h"
#include "tests/bench/figures.h"

namespace cpuwarden::test {
namespace {

constexpr int kRounds = 5;
constexpr Duration kPause = 300ms;           // so that no request gets the answer to the last one
constexpr Duration kPauseForAudit = 1100ms;  // the agent grants one request's audit a second

using Medians = std::vector<std::pair<std::string, double>>;

double median_of(Duration pause, const std::function<void()>& work) {
  Samples times;
  for (int round = 0; round < kRounds; ++round) {
    std::this_thread::sleep_for(pause);
    times.add(milliseconds_for(work));
  }
  return times.median();
}

Medians time_all(int pods) {
  const BusyNode node(pods);
  const Agent agent(node.flags());
  std::this_thread::sleep_for(kTimeToSettle);
  node.confirm_watched_by(agent);
  const std::string pod = BusyNode::pod(0);
  Medians medians;
  for (const std::string route :
       {"/healthz", "/metrics", "/", "/pod", "/api/v1/findings", "/api/v1/cpus", "/api/v1/status",
        "/api/v1/admission", "/api/v1/activity", "/api/v1/pods", "/api/v1/stalls", "/api/v1/waits",
        "/api/v1/sizing", "/api/v1/history", "/api/v1/trace", "/api/v1/isolation",
        "/api/v1/preflight", "/api/v1/doctor"}) {
    const std::string path = route == "/pod" ? "/pod?namespace=default&pod=" + pod : route;
    const bool audits = route.ends_with("/preflight") || route.ends_with("/doctor");
    medians.emplace_back(route, median_of(audits ? kPauseForAudit : kPause, [&] {
                           if (const Reply reply = agent.get(path); reply.status != 200) {
                             throw std::runtime_error(path + ": " + reply.body);
                           }
                         }));
  }
  const Arguments of_agent = {"--agent", agent.address()};
  const Arguments of_node = {"--path.rootfs",  node.root(),     "--path.cgroupfs",
                             "/sys/fs/cgroup", "--path.procfs", "/proc"};
  for (const Arguments& command :
       {Arguments{"--version"}, Arguments{"top", "--once"} + of_agent,
        Arguments{"explain", "default/" + pod} + of_agent, Arguments{"stalls"} + of_agent,
        Arguments{"waits"} + of_agent, Arguments{"sizing"} + of_agent,
        Arguments{"history"} + of_agent, Arguments{"check", "--grace", "0"} + of_node,
        Arguments{"preflight"} + of_node, Arguments{"isolation"} + of_node,
        Arguments{"capture", "-"} + of_node}) {
    medians.emplace_back(command.front(), median_of(kPause, [&] {
                           const Finished done = run(Arguments{cpuwarden_binary()} + command);
                           if (done.out.empty()) {
                             throw std::runtime_error(command.front() + ": " + done.err);
                           }
                         }));
  }
  return medians;
}

void measure() {
  constexpr int kFew = 7;
  constexpr int kMany = 490;
  fmt::print("Medians of {} calls, with {} pods and with {}\n", kRounds, kFew, kMany);
  const Medians small = time_all(kFew);
  const Medians large = time_all(kMany);
  double worst = 0;
  for (std::size_t i = 0; i < small.size(); ++i) {
    print_row(small[i].first,
              fmt::format("{:.1f} ms; {:.1f} ms", small[i].second, large[i].second));
    worst = std::max(worst, large[i].second / small[i].second);
  }
  print_verdict("the worst growth with 70 times the pods", "x", {worst, kMany / kFew});
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
