// A command's connection to an agent. The command may run on the node, so it avoids the pinned
// CPUs too.
#pragma once

#include <functional>

#include "agent/cli/options.h"
#include "agent/client/agent_api.h"
#include "agent/io/affinity.h"

namespace cpuwarden {

class AgentSession {
 public:
  explicit AgentSession(const std::string& url) : api_(url) {}

  AgentApi& api() { return api_; }
  // Also moves this process off the CPUs that the agent avoids. Away from the node, that is
  // harmless.
  Result<MachineView> read_machine();

 private:
  AgentApi api_;
  Affinity affinity_;
};

// Connects to --agent and runs `command` with its first answer. An error goes to standard error,
// and the status is 2.
int with_agent_session(const Options& options,
                       const std::function<Result<int>(AgentSession&, MachineView)>& command);

}  // namespace cpuwarden
