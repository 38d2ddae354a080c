// Reads the agents' Pod objects.
#pragma once

#include <vector>

#include "agent/fleet/access/target.h"
#include "agent/io/json.h"

namespace cpuwarden {

struct AgentCandidate {
  Reached<AgentPod> pod;
  std::string ns;
  bool is_ready = false;
  bool is_leaving = false;
};

AgentCandidate decode_agent_pod(Json pod);
// The one to ask, of a node's pods. During an update it has an old one and a new one.
Reached<AgentPod> choose_agent(const std::vector<AgentCandidate>& candidates);

}  // namespace cpuwarden
