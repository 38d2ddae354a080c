#include "agent/fleet/access/pod_proxy.h"

#include <cerrno>

#include "agent/base/text.h"
#include "agent/client/agent_api.h"
#include "agent/kube/token_review.h"
#include "agent/wire/findings.h"

namespace cpuwarden {
namespace {

constexpr int kKnownSchema = 1;
// As long as the agent's own /healthz allows.
constexpr std::int64_t kStuckAfterSeconds = 120;

std::string network_hint(const FleetTarget& target) {
  return target.is_not_ready ? "The node is not Ready"
                             : "Check the pod, and that no NetworkPolicy or firewall keeps the "
                               "API server from its port";
}

// The causes leave out the pod's name where they can, so that equal ones are shown once.
std::unexpected<Unreachable> api_refusal(const FleetTarget& target, int status,
                                         const std::string& said) {
  if (status == kUnauthorized) {
    return not_reached(AgentState::kForbidden,
                       "the API server refuses your credentials. Log in again");
  }
  if (status == kHttpForbidden) {
    return not_reached(AgentState::kForbidden,
                       fmt::format("you may not get pods/proxy in namespace {}. Ask for the "
                                   "chart's reader role",
                                   target.agent->ns));
  }
  if (status == kNotFound) {
    return not_reached(AgentState::kDown, "its pod has just been deleted. Try again");
  }
  return not_reached(AgentState::kDown, fmt::format("the API server answered {}: {}. {}", status,
                                                    said, network_hint(target)));
}

std::unexpected<Unreachable> no_token(const AgentPod& pod, const Error& error) {
  if (error.code == kHttpForbidden) {
    return not_reached(AgentState::kForbidden,
                       fmt::format("you may not create serviceaccounts/token for {} in namespace "
                                   "{}. Ask for the chart's reader role",
                                   pod.reader, pod.ns));
  }
  return not_reached(error.code == kUnauthorized ? AgentState::kForbidden : AgentState::kDown,
                     fmt::format("no token of the chart's account {}/{} is to be had: {}", pod.ns,
                                 pod.reader, error.message));
}

}  // namespace

std::unexpected<Unreachable> agent_refusal(const FleetTarget& target, const std::string& path,
                                           const ApiReply& reply) {
  if (reply.status == kNotFound) {
    const std::string& version = target.agent->version;
    return not_reached(AgentState::kOlder,
                       fmt::format("the agent{} has no {}. Upgrade it",
                                   version.empty() ? "" : ", labelled " + version + ",",
                                   path.substr(0, path.find('?'))));
  }
  if (refusal_in(reply.body) == RouteError::kStarting) {
    return not_reached(AgentState::kStarting, "its first audit has not finished. Try again");
  }
  if (refusal_in(reply.body) == RouteError::kBusy) {
    return not_reached(AgentState::kSlow, "it is busy with other questions. Try again");
  }
  if (refusal_in(reply.body) == RouteError::kUnreviewed) {
    return not_reached(AgentState::kDown,
                       "it can't have the API server review tokens. Its log says why");
  }
  if (reply.status == kUnauthorized || reply.status == kHttpForbidden) {
    const std::string said = Document::parse(reply.body).value_or(Document{})["error"].text();
    return not_reached(AgentState::kForbidden,
                       fmt::format("the agent refuses the plugin: {}. {}",
                                   said.empty() ? excerpt(trim(reply.body)) : said.substr(0, 200),
                                   target.agent->reader.empty()
                                       ? "Set the chart's web.auth to kubernetes"
                                       : "Check the ClusterRoleBinding " + target.agent->reader));
  }
  return not_reached(AgentState::kDown,
                     fmt::format("{} gave HTTP {}: {}. {}", path, reply.status,
                                 excerpt(trim(reply.body)), network_hint(target)));
}

Reached<ApiReply> proxy_get(ApiClient& api, const FleetTarget& target, const std::string& path) {
  if (!target.agent) {
    return std::unexpected(target.agent.error());
  }
  const AgentPod& pod = *target.agent;
  Request request{.path = fmt::format("/api/v1/namespaces/{}/pods/{}{}:{}/proxy{}",
                                      url_encode(pod.ns), pod.serves_tls ? "https:" : "",
                                      url_encode(pod.name), url_encode(pod.port), path)};
  if (!pod.reader.empty()) {
    const auto token = api.reader_token(pod.ns, pod.reader);
    if (!token) {
      return no_token(pod, token.error());
    }
    request.headers = {fmt::format("{}: {}", kAgentTokenHeader, *token)};
  }
  auto reply = api.get(request);
  if (!reply) {
    return reply.error().code == ETIMEDOUT
               ? not_reached(AgentState::kSlow,
                             fmt::format("{}. {}", reply.error().message, network_hint(target)))
               : not_reached(AgentState::kDown, reply.error().message);
  }
  if (const std::string said = reply->status >= 300 ? reply->status_message() : ""; !said.empty()) {
    return api_refusal(target, reply->status, said);
  }
  return std::move(*reply);
}

Reached<Document> ask_agent(ApiClient& api, const FleetTarget& target, const std::string& path,
                            std::string_view field) {
  const auto reply = proxy_get(api, target, path);
  if (!reply || reply->status >= 300) {
    return reply ? agent_refusal(target, path, *reply) : std::unexpected(reply.error());
  }
  Document answer = Document::parse(reply->body).value_or(Document{});
  const auto schema = answer["schema"].integer();
  if (schema > kKnownSchema) {
    return not_reached(AgentState::kNewer, "the agent is newer than this plugin. Upgrade that");
  }
  if (schema != kKnownSchema || !answer[field]) {
    return not_reached(AgentState::kInvalid,
                       fmt::format("its {} is not an agent's answer. Check the pod's image", path));
  }
  if (const auto age = from_wire<AgentStamp>(answer.root()).audit_age_seconds;
      age >= kStuckAfterSeconds) {
    return not_reached(
        AgentState::kStuck,
        fmt::format("its last audit ended {} seconds ago. See `kubectl logs -n {} {}`", age,
                    target.agent->ns, target.agent->name));
  }
  return answer;
}

}  // namespace cpuwarden
