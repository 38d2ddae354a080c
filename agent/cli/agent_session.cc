#include "agent/cli/agent_session.h"

#include <cstdio>

#include "agent/client/terminal/styled_text.h"

namespace cpuwarden {
namespace {

int report_error(const Error& error) {
  std::ignore = std::fputs(fmt::format("cpuwarden: {}\n", ascii(error.message)).c_str(), stderr);
  return kExitUnknown;
}

}  // namespace

Result<MachineView> AgentSession::read_machine() {
  auto machine = api_.machine();
  if (machine && !machine->quiet.empty()) {
    affinity_.avoid(machine->quiet, machine->online());
  }
  return machine;
}

int with_agent_session(const Options& options,
                       const std::function<Result<int>(AgentSession&, MachineView)>& command) {
  const auto url = parse_agent_url(options.agent_url);
  if (!url) {
    return report_error(url.error());
  }
  AgentSession session(*url);
  auto machine = session.read_machine();
  const Result<int> status = machine ? command(session, std::move(*machine)) : propagate(machine);
  return status ? *status : report_error(status.error());
}

}  // namespace cpuwarden
