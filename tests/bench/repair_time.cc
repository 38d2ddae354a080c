// The time from a foreign write to a pinned container's cpuset to its repair. See
// docs/performance.md.
#include <thread>

#include "agent/io/file.h"
#include "tests/bench/busy_node.h"
#include "tests/bench/figures.h"

namespace cpuwarden::test {
namespace {

constexpr int kRounds = 5;
constexpr Duration kGrace = 30s;
constexpr Duration kSweep = 15s;

// Each round has a new agent and state folder, so that no earlier finding shortens the grace. The
// writes are spread evenly over the time between two sweeps.
void measure() {
  const BusyNode node(kFullNode);
  const std::string pod = BusyNode::pod(0);
  const std::string file = fmt::format("{}/{}/cpuset.cpus", node.pod_folder(pod), id_of(pod));
  Samples beyond_the_grace;
  for (int round = 0; round < kRounds; ++round) {
    const Scratch state;
    const Agent agent(node.flags() +
                      Arguments{"--correct", "cpusets", "--path.state", state.root()});
    std::this_thread::sleep_for(5s + kSweep * round / kRounds);
    const double milliseconds = milliseconds_for([&] {
      write_text(file, "0-1");
      if (!eventually([&] { return read_value(file) == std::to_string(kPinnedCpu); }, 2min)) {
        throw std::runtime_error("the cpuset was not repaired: " + agent.log());
      }
    });
    beyond_the_grace.add((milliseconds / 1000) - to_seconds(kGrace));
  }
  fmt::print("A foreign write to a cpuset, to its repair; {} pods, {} times\n", kFullNode, kRounds);
  print_row("beyond the grace", beyond_the_grace.describe("s", 2));
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
