#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "agent/base/result.h"

namespace cpuwarden {

// A Kubernetes quantity, exact to a billionth of a unit. Sums never round.
class Quantity {
 public:
  Quantity() = default;
  static Result<Quantity> parse(std::string_view text);
  static Quantity from_units(std::int64_t units);
  static Quantity from_millis(std::int64_t millis);

  // Both round away from zero, as Kubernetes does, and saturate.
  [[nodiscard]] std::int64_t units() const;
  [[nodiscard]] std::int64_t millis() const;
  [[nodiscard]] double to_double() const;
  [[nodiscard]] bool is_zero() const { return nanos_ == 0; }
  // "1500m", "2k".
  [[nodiscard]] std::string decimal() const;
  // "1536Mi" where a binary suffix fits, else as decimal().
  [[nodiscard]] std::string binary() const;

  Quantity& operator+=(Quantity other) {
    nanos_ += other.nanos_;
    return *this;
  }
  Quantity& operator-=(Quantity other) {
    nanos_ -= other.nanos_;
    return *this;
  }
  friend Quantity operator+(Quantity left, Quantity right) { return left += right; }
  friend Quantity operator-(Quantity left, Quantity right) { return left -= right; }
  auto operator<=>(const Quantity&) const = default;

 private:
  explicit Quantity(__int128_t nanos) : nanos_(nanos) {}

  __int128_t nanos_ = 0;
};

// Two amounts for a sentence that compares them: in one unit, with the digits that tell them apart.
std::pair<std::string, std::string> in_one_unit(Quantity one, Quantity other, bool are_bytes);

using Resources = std::map<std::string, Quantity, std::less<>>;

}  // namespace cpuwarden
