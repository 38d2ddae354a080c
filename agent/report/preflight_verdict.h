#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace cpuwarden {

// Would the kubelet start again? Each value is also the exit status of `preflight`.
enum class PreflightVerdict : std::uint8_t { kSafe, kUnsafe, kUnknown };

inline constexpr auto kPreflightVerdictNames =
    std::to_array<std::string_view>({"safe", "unsafe", "unknown"});

inline std::string_view name_of(PreflightVerdict verdict) {
  return kPreflightVerdictNames.at(std::to_underlying(verdict));
}

}  // namespace cpuwarden
