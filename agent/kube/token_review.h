// How an agent learns from the API server whose token a request has, and what that user may read.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "agent/kube/api.h"

namespace cpuwarden {

// The pod proxy drops Authorization, so the plugin sends its token in this header. That token is
// only for this audience, and so is of no use at the API server.
inline constexpr const char* kAgentTokenHeader = "Cpuwarden-Token";
inline constexpr std::string_view kAgentAudience = "cpuwarden";
// The non-resource URL that stands for every route but /metrics. The routes' own paths would not
// do, since Kubernetes lets every account get /api/*.
inline constexpr std::string_view kReaderUrl = "/cpuwarden";

enum class Access : std::uint8_t { kAllowed, kUnauthenticated, kForbidden };

// With an empty `audience`, the token must be for the API server. No error holds the token.
Result<Access> review_token(Api& api, const std::string& token, std::string_view audience,
                            std::string_view url);

}  // namespace cpuwarden
