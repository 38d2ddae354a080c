#pragma once

#include <array>
#include <cerrno>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "agent/base/result.h"

namespace cpuwarden {

// An unreadable source is not an empty one. A check that needs a source runs only if it is kOk.
enum class SourceState : std::uint8_t { kOk, kAbsent, kError };

inline constexpr auto kSourceStateNames =
    std::to_array<std::string_view>({"ok", "absent", "error"});

inline std::string_view name_of(SourceState state) {
  return kSourceStateNames.at(std::to_underlying(state));
}

struct SourceStatus {
  SourceState state = SourceState::kAbsent;
  std::string detail;

  static SourceStatus ok(std::string detail = {}) { return {SourceState::kOk, std::move(detail)}; }
  static SourceStatus absent(std::string why) { return {SourceState::kAbsent, std::move(why)}; }
  static SourceStatus error(std::string why) { return {SourceState::kError, std::move(why)}; }
  // Absent for a file that does not exist, else an error.
  static SourceStatus from(const Error& failure) {
    return failure.code == ENOENT ? absent(failure.message) : error(failure.message);
  }

  bool operator==(const SourceStatus&) const = default;
};

}  // namespace cpuwarden
