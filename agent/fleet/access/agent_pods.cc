#include "agent/fleet/access/agent_pods.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

// Of the container that is the agent. A sidecar may come before it.
Json agent_entry(Json containers) {
  const std::vector<Json> all = containers.items();
  const auto found =
      std::ranges::find(all, "cpuwarden", [](Json one) { return one["name"].text(); });
  if (found != all.end()) {
    return *found;
  }
  return all.empty() ? Json{} : all.front();
}

std::string listen_address_of(Json container) {
  constexpr std::string_view kFlag = "--web.listen-address";
  std::string address = ":10190";
  std::string before;
  for (const Json argument : container["args"].items()) {
    const std::string text = argument.text();
    if (before == kFlag) {
      address = text;
    } else if (std::string_view rest = text; strip_prefix(rest, kFlag) && strip_prefix(rest, "=")) {
      address = rest;
    }
    before = text;
  }
  return address;
}

// Empty if the pod runs.
std::string why_not_running(Json status) {
  const Json state = agent_entry(status["containerStatuses"])["state"];
  for (const char* stage : {"waiting", "terminated"}) {
    if (state[stage]) {
      return state[stage]["reason"] ? state[stage]["reason"].text() : stage;
    }
  }
  const std::string phase = status["phase"].text();
  if (phase == "Running" || state["running"]) {
    return {};
  }
  return status["reason"] ? status["reason"].text() : phase;
}

Reached<AgentPod> reachable_pod(Json pod) {
  const Json metadata = pod["metadata"];
  const std::string address = listen_address_of(agent_entry(pod["spec"]["containers"]));
  AgentPod agent{.ns = metadata["namespace"].text(),
                 .name = metadata["name"].text(),
                 .port = address.substr(address.rfind(':') + 1),
                 .version = metadata["labels"]["app.kubernetes.io/version"].text(),
                 .serves_tls = metadata["annotations"]["cpuwarden.dev/scheme"].text() == "https",
                 .reader = metadata["annotations"]["cpuwarden.dev/reader"].text()};
  if (const std::string why = why_not_running(pod["status"]); !why.empty()) {
    return not_reached(AgentState::kDown,
                       fmt::format("its pod is {}. See `kubectl describe pod -n {} {}`", why,
                                   agent.ns, agent.name));
  }
  if (address.starts_with("127.") || address.starts_with("localhost:") ||
      address.starts_with("[::1]")) {
    return not_reached(
        AgentState::kLoopback,
        fmt::format("it listens only on loopback, where the API server can't reach it. Change its "
                    "--web.listen-address, or use `kubectl exec -n {} POD -- cpuwarden COMMAND`",
                    agent.ns));
  }
  return agent;
}

}  // namespace

AgentCandidate decode_agent_pod(Json pod) {
  const Json status = agent_entry(pod["status"]["containerStatuses"]);
  return {.pod = reachable_pod(pod),
          .ns = pod["metadata"]["namespace"].text(),
          .is_ready = status["ready"].boolean().value_or(false),
          .is_leaving = static_cast<bool>(pod["metadata"]["deletionTimestamp"])};
}

Reached<AgentPod> choose_agent(const std::vector<AgentCandidate>& candidates) {
  if (candidates.empty()) {
    return not_reached(AgentState::kMissing,
                       "no agent's pod is on it. Check the DaemonSet's node selector and "
                       "tolerations, or leave the node out with -l");
  }
  // Anyone who may create a pod can give it the labels, and must not answer in the agent's place.
  std::set<std::string> namespaces;
  for (const AgentCandidate& candidate : candidates) {
    namespaces.insert(candidate.ns);
  }
  if (namespaces.size() > 1) {
    return not_reached(AgentState::kAmbiguous,
                       fmt::format("pods in {} have the labels. Choose with --agent-namespace",
                                   join(namespaces, " and ")));
  }
  const auto rank = [](const AgentCandidate& one) {
    return std::tuple(one.pod.has_value(), !one.is_leaving, one.is_ready);
  };
  return std::ranges::max_element(candidates, {}, rank)->pod;
}

}  // namespace cpuwarden
