#include "agent/cli/agent_session.h"
#include "agent/cli/commands.h"
#include "agent/client/questions.h"
#include "agent/io/output.h"

namespace cpuwarden {
namespace {

int print_answer(const Options& options, Result<std::string> (*ask)(AgentApi&, const Question&)) {
  return with_agent_session(
      options, [&](AgentSession& session, const MachineView& /*machine*/) -> Result<int> {
        const auto text =
            ask(session.api(),
                {options.pod, options.since, options.until, options.at, options.min, options.json,
                 options.as_trace, options.settings.installation.reader(), options.target});
        if (!text) {
          return propagate(text);
        }
        return print(*text) ? kExitOk : kExitFailed;
      });
}

}  // namespace

int explain_command(const Options& options) { return print_answer(options, ask_to_explain); }

int stalls_command(const Options& options) { return print_answer(options, ask_for_stalls); }

int waits_command(const Options& options) { return print_answer(options, ask_for_waits); }

int sizing_command(const Options& options) { return print_answer(options, ask_for_sizing); }

int history_command(const Options& options) { return print_answer(options, ask_for_history); }

}  // namespace cpuwarden
