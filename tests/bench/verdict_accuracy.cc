// How often the verdict names a real cause that was planted. See docs/performance.md.
#include "tests/bench/busy_node.h"
#include "tests/bench/figures.h"
#include "tests/support/planted_causes.h"

namespace cpuwarden::test {
namespace {

constexpr unsigned kFirstTrial = 100;  // the tests use other seeds
constexpr unsigned kTrials = 20;

void measure() {
  fmt::print("Verdicts that miss the planted cause, of {} seeded trials\n", kTrials);
  for (const std::string& cause : plantable_causes()) {
    double misses = 0;
    for (unsigned seed = kFirstTrial; seed < kFirstTrial + kTrials; ++seed) {
      if (const std::string said = miss_of_planted(cause, seed); !said.empty()) {
        ++misses;
        fmt::print("seed {}: {}\n", seed, said);
      }
    }
    print_verdict(cause, "", {misses, 1, 0});
  }
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
