// `kubectl cpuwarden status` against 1,000 stand-in agents. See docs/performance.md.
#include <stdexcept>

#include "tests/bench/busy_node.h"
#include "tests/bench/figures.h"
#include "tests/support/fleet_api.h"
#include "tests/support/served_scene.h"
#include "tests/support/tls_front.h"

namespace cpuwarden::test {
namespace {

constexpr int kAgents = 1000;
constexpr Duration kAgentDelay = 50ms;
constexpr int kTimeoutSeconds = 3;
constexpr int kRuns = 5;

// Every agent gives a real agent's answer. The API server is behind TLS.
class StandInFleet {
 public:
  explicit StandInFleet(const std::string& annotations) {
    ServedScene scene;
    scene.pin("dpdk", "2-3").assign("gone", "4-5");
    const std::string body = scene.audit().audit().get("/api/v1/status").root().dump();
    for (int i = 0; i < kAgents; ++i) {
      // The last to be asked is the worst case: nothing else is done during its time-out.
      const std::string node = fmt::format("node-{:04}", i);
      api_.add_node(node);
      api_.add_pod({.name = node, .node = node, .annotations = annotations},
                   [this, body, i](const std::string& /*path*/) {
                     std::this_thread::sleep_for(kAgentDelay);
                     return Reply{has_hung_agent && i == kAgents - 1 ? 0 : 200, body};
                   });
    }
    api_.gate = [](const std::string& request) {
      return request.starts_with("POST") ? Reply{201, R"({"status": {"token": "t"}})"} : Reply{};
    };
  }

  [[nodiscard]] double seconds_for_status(const Arguments& flags = {}) const {
    const Arguments command = {CPUWARDEN_PLUGIN,    "status",
                               "--kubeconfig",      front_.kubeconfig(),
                               "--request-timeout", std::to_string(kTimeoutSeconds)};
    Finished status;
    const double milliseconds = milliseconds_for([&] { status = run(command + flags); });
    if (!status.out.contains(
            fmt::format("{} of {} agents answered", kAgents - (has_hung_agent ? 1 : 0), kAgents))) {
      throw std::runtime_error("status did not hear from the agents: " + status.err);
    }
    return milliseconds / 1000;
  }

  std::atomic<bool> has_hung_agent = false;

 private:
  FleetApi api_;
  TlsFront front_{api_.port()};
};

void measure() {
  fmt::print("kubectl cpuwarden status: {} agents that each take {}\n", kAgents,
             format_duration(kAgentDelay));
  StandInFleet fleet(kGuarded);
  const StandInFleet open_fleet("{}");
  Samples open;
  Samples healthy;
  Samples with_hung;
  for (int i = 0; i < kRuns; ++i) {
    open.add(open_fleet.seconds_for_status());
    fleet.has_hung_agent = false;
    healthy.add(fleet.seconds_for_status());
    fleet.has_hung_agent = true;
    with_hung.add(fleet.seconds_for_status());
  }
  print_row("side by side", healthy.describe("s", 2));
  print_verdict("with a token, of agents that want none", "x",
                {healthy.median() / open.median(), 2});
  print_row(fmt::format("with one hung, and a time-out of {} s", kTimeoutSeconds),
            with_hung.describe("s", 2));
  // The margin is for the spread between runs.
  print_verdict("cost of the hung agent", " time-outs",
                {(with_hung.median() - healthy.median()) / kTimeoutSeconds, 1.1});
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
