#include "tests/bench/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "agent/base/time.h"

namespace cpuwarden::test {
namespace {

int& missed_musts() {
  static int count = 0;
  return count;
}

}  // namespace

void Samples::add(double value) { sorted_.insert(std::ranges::upper_bound(sorted_, value), value); }

double Samples::percentile(std::size_t percent) const {
  return sorted_.at((((sorted_.size() * percent) + 99) / 100) - 1);
}

double Samples::median() const {
  return std::midpoint(percentile(50), sorted_.at(sorted_.size() / 2));
}

double Samples::mean() const {
  return std::accumulate(sorted_.begin(), sorted_.end(), 0.0) / static_cast<double>(sorted_.size());
}

std::string Samples::describe(std::string_view unit, int decimals) const {
  return fmt::format("median {0:.{4}f} {1}, range {2:.{4}f} to {3:.{4}f}", median(), unit,
                     sorted_.front(), sorted_.back(), decimals);
}

std::string Samples::describe_mean(std::string_view unit, int decimals) const {
  return fmt::format("mean {:.{}f} {}, {}", mean(), decimals, unit, describe(unit, decimals));
}

void print_row(std::string_view what, std::string_view text) {
  fmt::print("  {:<40} {}\n", what, text);
  std::ignore = std::fflush(stdout);
}

void print_verdict(std::string_view what, std::string_view unit, const Figure& figure) {
  std::string text = fmt::format("{:.3g}{}", figure.value, unit);
  for (const auto& [name, limit] : {std::pair{"must", figure.must}, {"goal", figure.goal}}) {
    if (limit) {
      text += fmt::format("; {} {:g}{}: {}", name, *limit, unit,
                          figure.value <= *limit ? "met" : "MISSED");
    }
  }
  print_row(fmt::format("=> {}", what), text);
  missed_musts() += figure.value <= figure.must.value_or(figure.value) ? 0 : 1;
}

bool has_missed_a_must() { return missed_musts() > 0; }

double milliseconds_for(const std::function<void()>& work) {
  const Instant start = std::chrono::steady_clock::now();
  work();
  return 1000 * to_seconds(std::chrono::steady_clock::now() - start);
}

}  // namespace cpuwarden::test
