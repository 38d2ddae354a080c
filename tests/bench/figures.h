// Samples, and how the benchmarks print them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cpuwarden::test {

class Samples {
 public:
  void add(double value);

  // By nearest rank.
  [[nodiscard]] double percentile(std::size_t percent) const;
  [[nodiscard]] double median() const;
  [[nodiscard]] double mean() const;
  // The median and the range.
  [[nodiscard]] std::string describe(std::string_view unit, int decimals = 1) const;
  [[nodiscard]] std::string describe_mean(std::string_view unit, int decimals = 1) const;

 private:
  std::vector<double> sorted_;
};

// Both limits are upper ones.
struct Figure {
  double value = 0;
  std::optional<double> must;
  std::optional<double> goal;
};

void print_row(std::string_view what, std::string_view text);
void print_verdict(std::string_view what, std::string_view unit, const Figure& figure);

// Whether any verdict so far has missed its must.
bool has_missed_a_must();

double milliseconds_for(const std::function<void()>& work);

}  // namespace cpuwarden::test
