// Reads an agent through the API server's pod proxy.
#pragma once

#include <string>
#include <string_view>

#include "agent/fleet/access/api_client.h"
#include "agent/fleet/access/target.h"

namespace cpuwarden {

// The agent's own reply, whatever its status.
Reached<ApiReply> proxy_get(ApiClient& api, const FleetTarget& target, const std::string& path);
// Why the agent answered with a status other than 2xx.
std::unexpected<Unreachable> agent_refusal(const FleetTarget& target, const std::string& path,
                                           const ApiReply& reply);
// `field` names a member that an agent's answer has, and another server's would lack.
Reached<Document> ask_agent(ApiClient& api, const FleetTarget& target, const std::string& path,
                            std::string_view field);

}  // namespace cpuwarden
