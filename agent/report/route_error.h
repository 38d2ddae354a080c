#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace cpuwarden {

// Why the agent gives no answer on a route. Clients tell by the code, and show the text.
enum class RouteError : std::uint8_t {
  kStarting,
  kBusy,
  kStuck,
  kBadRequest,
  kNoRoute,
  kNoPod,
  kNotANode,
  kNoLogin,
  kForbidden,
  kTooMany,
  kUnreviewed
};

inline constexpr auto kRouteErrorCodes = std::to_array<std::string_view>(
    {"starting", "busy", "stuck", "bad_request", "no_route", "no_pod", "not_a_node", "unauthorized",
     "forbidden", "too_many", "unreviewed"});

}  // namespace cpuwarden
