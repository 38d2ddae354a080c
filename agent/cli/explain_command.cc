#include <algorithm>

#include "agent/base/text.h"
#include "agent/cli/agent_session.h"
#include "agent/cli/commands.h"
#include "agent/client/diagnosis/near_names.h"
#include "agent/client/terminal/explanation.h"
#include "agent/client/terminal/tty.h"
#include "agent/io/output.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kNarrowest = 50;
constexpr std::size_t kWidest = 100;

// A pod whose name the agent does not know goes by its UID.
Result<PodName> choose_pod(const std::string& typed, const std::vector<PodName>& pods,
                           const MachineView& machine) {
  if (const auto found = std::ranges::find(pods, typed, &PodName::str); found != pods.end()) {
    return *found;
  }
  const auto near = near_names(typed, pods);
  const std::string guess = near.empty() ? "" : fmt::format(" Did you mean {}?", join(near, ", "));
  const auto parts = split(typed, '/');
  if (parts.size() != 2 || parts.front().empty() || parts.back().empty()) {
    return fail("{} is not NAMESPACE/POD, such as telco/upf-0.{}", excerpt(typed), guess);
  }
  std::string blindness = machine.trouble_with(Source::kCgroups);
  if (blindness.empty() && !machine.sources.ok(Source::kPods)) {
    blindness = machine.trouble_with(Source::kPodLogs);
  }
  return fail("there is no pod {} on node {}, which this agent watches.{} {}", excerpt(typed),
              machine.node, guess,
              blindness.empty()
                  ? "If it runs elsewhere, find its node with `kubectl get pod -o wide` and point "
                    "--agent at the agent there."
                  : fmt::format("The agent may have missed it, since {}.", blindness));
}

}  // namespace

int explain_command(const Options& options) {
  return with_agent_session(
      options, [&](AgentSession& session, const MachineView& first_view) -> Result<int> {
        const auto pods = session.api().pod_names();
        const auto name = pods ? choose_pod(options.pod, *pods, first_view) : propagate(pods);
        const auto answer = name ? session.api().pod(*name) : propagate(name);
        if (!answer) {
          return propagate(answer);
        }
        const auto& [machine, pod, measurements] = *answer;
        const Diagnosis diagnosis = diagnose(machine, pod);
        const std::size_t width = std::clamp(screen_size().columns, kNarrowest, kWidest);
        return print(options.json ? explanation_json(machine, pod, diagnosis, measurements)
                                  : to_text(explanation_lines(machine, pod, diagnosis, width),
                                            wants_colour()))
                   ? kExitOk
                   : kExitFailed;
      });
}

}  // namespace cpuwarden
