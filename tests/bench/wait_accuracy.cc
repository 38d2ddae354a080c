// How far the waits are from a scheduler trace, beside two other rules. See docs/performance.md.
#include "tests/bench/busy_node.h"
#include "tests/bench/figures.h"
#include "tests/support/wait_mix.h"

namespace cpuwarden::test {
namespace {

constexpr unsigned kFirstSeed = 100;  // the tests use others
constexpr unsigned kMixes = 8;

void measure() {
  Samples total;
  Samples unknown;
  std::array<Samples, 3> errors;
  for (unsigned seed = kFirstSeed; seed < kFirstSeed + kMixes; ++seed) {
    for (const auto& [pod, waits] : compare_waits(seed, static_cast<Limited>(seed % 4))) {
      if (waits.run_delay > 0) {
        const double percent = 100 * std::abs((waits.waited / waits.run_delay) - 1);
        total.add(percent);
        if (percent > 2) {
          fmt::print("seed {}, {}: {}", seed, pod, waits.str());
        }
      }
      unknown.add(100 * waits.causes.at("unknown") / waits.waited);
      errors[0].add(waits.error_of(waits.agent));
      // The other rules know no throttling, so a limited pod would count against them.
      if (pod != "limited") {
        errors[1].add(waits.error_of(waits.by_last_task));
        errors[2].add(waits.error_of(waits.by_whole_slice));
      }
    }
  }
  fmt::print("Each pod's waits in {} seeded mixes; the error of its worst culprit's share\n",
             kMixes);
  print_row("cpuwarden", errors[0].describe("points", 1));
  print_row("a wait goes to the last task", errors[1].describe("points", 1));
  print_row("a slice goes to all who wait", errors[2].describe("points", 1));
  print_verdict("worst share, against the trace", " points", {errors[0].percentile(100), 5, 1});
  print_verdict("worst total, against the run delay", "%", {total.percentile(100), 2, 0.5});
  print_verdict("most unknown", "%", {unknown.percentile(100), 2, 0.5});
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
