// Reads an agent through the API server's pod proxy.
#pragma once

#include <string>
#include <string_view>

#include "agent/fleet/access/api_client.h"
#include "agent/fleet/access/target.h"

namespace cpuwarden {

// The agent's own reply, whatever its status.
Reached<ApiReply> proxy_get(ApiClient& api, const FleetTarget& target, const std::string& path);
// `field` names a member that an agent's answer has, and another server's would lack.
Reached<Document> ask_agent(ApiClient& api, const FleetTarget& target, const std::string& path,
                            std::string_view field);

}  // namespace cpuwarden
