#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/kube/http/stream.h"

namespace cpuwarden {

// The configured proxy, or else the one that the environment names for this server.
Result<std::optional<Url>> proxy_for(const Url& server, const std::string& configured);
// Whether a NO_PROXY list of names, addresses and CIDR ranges covers the host.
bool bypasses_proxy(const std::string& host, std::string_view no_proxy);

// True if the proxy takes whole requests for this server, and not a tunnel to it.
bool forwards_requests(const Url& proxy, const Url& server);
// Empty, or a Proxy-Authorization line.
std::string proxy_login_header(const Url& proxy);
// Asks the proxy at the other end of `stream` for a connection to the server.
Status open_tunnel(Stream& stream, const Url& proxy, const Url& server);

}  // namespace cpuwarden
