#include "agent/cli/agent_session.h"
#include "agent/cli/commands.h"
#include "agent/client/top.h"

namespace cpuwarden {

int top_command(const Options& options) {
  return with_agent_session(options, [&](AgentSession& session, MachineView first) -> Result<int> {
    const auto shown = show_top({std::bind_front(&AgentSession::read_machine, &session),
                                 std::bind_front(&AgentApi::while_waiting, &session.api())},
                                std::move(first), options.once);
    if (!shown) {
      return propagate(shown);
    }
    return *shown ? kExitOk : kExitFailed;
  });
}

}  // namespace cpuwarden
