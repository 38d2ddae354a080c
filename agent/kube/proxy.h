// Which proxy a request takes. libcurl's own rules differ from kubectl's, which users expect.
#pragma once

#include <string>
#include <string_view>

#include "agent/base/result.h"
#include "agent/kube/url.h"

namespace cpuwarden {

// The URL of the configured proxy, or else of the one that the environment names for this server.
// Empty for a direct connection.
Result<std::string> proxy_for(const Url& server, const std::string& configured);
// Whether a NO_PROXY list of names, addresses and CIDR ranges covers the server.
bool bypasses_proxy(const Url& server, std::string_view no_proxy);
bool is_loopback(const Url& server);

}  // namespace cpuwarden
