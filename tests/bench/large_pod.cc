// How the time to audit one pod grows with its size. See docs/performance.md.
#include "tests/bench/busy_node.h"
#include "tests/bench/figures.h"
#include "tests/support/must.h"
#include "tests/support/pod_specs.h"

namespace cpuwarden::test {
namespace {

constexpr int kFewContainers = 1000;
constexpr int kFactor = 10;
constexpr int kRuns = 5;

double milliseconds_to_read(int containers, const Arguments& command) {
  const Scratch folder;
  const Arguments objects = {"--objects", folder.write("objects.json", large_pod_json(containers))};
  Samples runs;
  for (int i = 0; i < kRuns; ++i) {
    runs.add(
        milliseconds_for([&] { output_of(Arguments{cpuwarden_binary()} + command + objects); }));
  }
  print_row(fmt::format("{}: {} containers", command.front(), containers), runs.describe("ms", 0));
  return runs.median();
}

void measure() {
  fmt::print("One pod, in which each container asks for a resource of its own\n");
  const NodeFiles node;
  node.start("large", must(CpuSet::parse("0-7")));
  for (const Arguments& command : {Arguments{"cluster", "--once"},
                                   Arguments{"check", "--node-name", "worker"} + node.flags()}) {
    const double few = milliseconds_to_read(kFewContainers, command);
    // Sorted maps add a logarithm.
    print_verdict(
        "ten times the containers", "x",
        {milliseconds_to_read(kFactor * kFewContainers, command) / few, 1.5 * kFactor, kFactor});
  }
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
