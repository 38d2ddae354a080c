#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace cpuwarden {

// A setting of another program. It is either known, with where it came from, or unknown, with what
// would make it known. There is no implicit default, so each use must say what unknown means to it.
template <typename T>
class Known {
 public:
  Known() = default;
  Known(T value, std::string origin)
      : value_(std::move(value)), note_(std::move(origin)), is_known_(true) {}

  static Known unknown(const std::string& reason) {
    Known setting;
    setting.note_ = reason;
    return setting;
  }

  [[nodiscard]] bool is_known() const { return is_known_; }
  [[nodiscard]] bool is(const T& value) const { return is_known_ && value_ == value; }
  [[nodiscard]] bool may_be(const T& value) const { return !is_known_ || value_ == value; }
  [[nodiscard]] T value_or(const T& fallback) const { return is_known_ ? value_ : fallback; }
  // The caller has checked is_known().
  [[nodiscard]] const T& value() const {
    if (!is_known_) {
      throw std::logic_error("an unknown setting was used: " + note_);
    }
    return value_;
  }
  // The origin of a known value, or the reason and the remedy of an unknown one.
  [[nodiscard]] const std::string& note() const { return note_; }

  bool operator==(const Known&) const = default;

 private:
  T value_{};
  std::string note_;
  bool is_known_ = false;
};

}  // namespace cpuwarden
