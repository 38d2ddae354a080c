#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>
#include "agent/base/result.h"
#include "agent/base/text.h"

namespace cpuwarden {

// Would the kubelet start again? Each value is also the exit status of `preflight`.
enum class PreflightVerdict : std::uint8_t { kSafe, kUnsafe, kUnknown };

inline constexpr auto kPreflightVerdictNames =
    std::to_array<std::string_view>({"safe", "unsafe", "unknown"});

inline std::string_view name_of(PreflightVerdict verdict) {
  return kPreflightVerdictNames.at(std::to_underlying(verdict));
}

// The minor version of "1.35" or "v1.35.2+k3s1".
inline Result<int> parse_kubelet_release(std::string_view text) {
  std::string_view rest = text;
  strip_prefix(rest, "v");
  const auto minor =
      strip_prefix(rest, "1.") ? parse_number<int>(rest.substr(0, rest.find('.'))) : std::nullopt;
  return minor > 0 ? Result<int>(minor.value_or(0))
                   : fail("{} is not a release of Kubernetes; write one like 1.35", excerpt(text));
}

}  // namespace cpuwarden
