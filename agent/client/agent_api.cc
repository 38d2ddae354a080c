#include "agent/client/agent_api.h"

#include <algorithm>
#include <thread>

#include "agent/base/choice.h"
#include "agent/base/text.h"
#include "agent/client/decode_agent.h"

namespace cpuwarden {
namespace {

constexpr int kSchema = 1;
constexpr Duration kGlance = 25ms;
constexpr Duration kThrottlingSpan = 1s;
constexpr int kNoSuchRoute = -1;
constexpr std::string_view kRemedy =
    "Point --agent at the --web.listen-address of `cpuwarden run` on the node, or at a "
    "`kubectl port-forward` to its pod.";

Error refusal(const std::string& url, const std::string& path, int status, std::string_view body) {
  const std::optional<RouteError> code = refusal_in(body);
  if (code == RouteError::kStarting || code == RouteError::kBusy) {
    return {fmt::format("the agent at {} is {}. Try again in a moment.", url,
                        code == RouteError::kBusy ? "busy" : "still starting"),
            status};
  }
  if (code == RouteError::kNoRoute) {
    return {
        fmt::format("the agent at {} has no {}. Upgrade it, and check that it is a node's agent.",
                    url, path.substr(0, path.find('?'))),
        kNoSuchRoute};
  }
  if (status == 401 || status == 403) {
    return {fmt::format("{} wants credentials (HTTP {}). Run this on the node, or through a "
                        "port-forward, or use `kubectl cpuwarden`.",
                        url, status),
            status};
  }
  if (const auto answer = Document::parse(body); answer && (*answer)["error"].is_string()) {
    return {(*answer)["error"].text(), status};
  }
  return {fmt::format("{} is not a cpuwarden agent, or one that needs an upgrade: it answers {} "
                      "with HTTP {}. {}",
                      url, path, status, kRemedy),
          status};
}

}  // namespace

std::optional<RouteError> refusal_in(std::string_view body) {
  const auto code =
      choice(Document::parse(body).value_or(Document{})["code"].text(), kRouteErrorCodes);
  return code ? std::optional(static_cast<RouteError>(*code)) : std::nullopt;
}

Result<std::string> parse_agent_url(std::string_view text) {
  std::string_view rest = text;
  const bool secure = strip_prefix(rest, "https://");
  if (!secure) {
    strip_prefix(rest, "http://");
  }
  const bool has_other_scheme = rest.contains("://");
  while (strip_suffix(rest, "/")) {
  }
  if (has_other_scheme || rest.empty() || rest.starts_with(':') || rest.starts_with('/') ||
      rest.find_first_of(" ?#") != std::string_view::npos) {
    return fail("--agent: {} is not an agent's URL; write one like http://127.0.0.1:10190",
                excerpt(text));
  }
  return fmt::format("{}://{}", secure ? "https" : "http", rest);
}

std::string pod_query(const PodName& pod) {
  return fmt::format("namespace={}&pod={}", url_encode(pod.ns), url_encode(pod.name));
}

AgentApi::AgentApi(const std::string& url)
    : url_(url),
      transport_(std::make_unique<Transport>(Connection{.server = url})),
      fetch_(std::bind_front(&AgentApi::fetch_directly, this)) {}

Result<MachineView> AgentApi::machine() {
  const auto answers = get_with_machine("/api/v1/activity");
  if (!answers && (answers.error().code == kNotFound || answers.error().code == kNoSuchRoute)) {
    return fail("the agent at {} is older than this command. Upgrade it.", url_);
  }
  if (!answers) {
    return propagate(answers);
  }
  return decode_machine_view(answers->findings.root(), answers->cpus.root(),
                             answers->activity.root());
}

Result<std::vector<PodName>> AgentApi::pod_names() {
  const auto answer = get("/api/v1/pods", "pods");
  if (!answer) {
    return propagate(answer);
  }
  std::vector<PodName> names;
  std::ranges::transform(from_wire<PodsAnswer>(answer->root()).pods, std::back_inserter(names),
                         &ListedPod::name);
  return names;
}

Result<PodOnMachine> AgentApi::pod(const PodName& name) {
  const auto answers = get_with_machine(
      fmt::format("/api/v1/pods/{}",
                  url_encode(name.ns) + (name.ns.empty() ? "" : "/") + url_encode(name.name)));
  if (!answers && answers.error().code == kNotFound) {
    return fail("pod {} has just left the node", name.str());
  }
  if (!answers) {
    return propagate(answers);
  }
  const Json activity = answers->activity.root();
  PodOnMachine answer{decode_machine_view(answers->findings.root(), answers->cpus.root(), activity),
                      decode_pod_view(activity), activity["pod"].dump()};
  measure_throttling(answer.pod);
  return answer;
}

// Audits count throttling only where CPUs are pinned.
void AgentApi::measure_throttling(PodView& pod) {
  const auto is_unmeasured = [](const ContainerView& one) { return !one.throttling.periods; };
  if (std::ranges::none_of(pod.containers, is_unmeasured)) {
    return;
  }
  const std::string path = "/api/v1/throttling?" + pod_query(pod.name);
  const auto first = get(path, "containers");
  if (!first) {
    return;
  }
  const auto before = from_wire<ThrottlingAnswer>(first->root());
  const auto is_limited = [](const ThrottlingView& one) {
    return one.quota && one.quota->quota_us > 0;
  };
  const bool has_quota =
      is_limited(before.pod) ||
      std::ranges::any_of(before.containers, is_limited, &ContainerThrottling::throttling);
  std::this_thread::sleep_for(has_quota ? kThrottlingSpan : 0s);
  if (const auto second = has_quota ? get(path, "containers") : first) {
    add_throttling(before, from_wire<ThrottlingAnswer>(second->root()), kThrottlingSpan, pod);
  }
}

// An audit may end between two requests. Audits are at least a second apart, so a second try sees
// only one.
Result<AgentApi::Answers> AgentApi::get_with_machine(const std::string& path) {
  for (bool is_last_try = false;; is_last_try = true) {
    const auto findings = get_findings();
    const auto cpus = findings ? get("/api/v1/cpus", "cpus") : findings;
    if (!cpus) {
      // The caller must not take this error's code for that of `path`.
      return fail("{}", cpus.error().message);
    }
    const auto activity = get(path, "intruders");
    if (!activity) {
      return propagate(activity);
    }
    if (is_last_try || (*activity)["time"].text() == (*findings)["time"].text()) {
      return Answers{*findings, *cpus, *activity};
    }
  }
}

Result<Document> AgentApi::get_findings() {
  auto findings = get("/api/v1/findings", "findings");
  if (findings && (*findings)["quotas"]) {
    return fail("{} is `cpuwarden cluster`, which sees no CPUs. {}", url_, kRemedy);
  }
  return findings;
}

Result<AgentApi::Reply> AgentApi::fetch_directly(const std::string& path) {
  const auto transfer = transport_->start({.path = path});
  const Duration patience = path.contains("?since=") ? kMaxSearch : kMaxWait;
  const Instant end = std::chrono::steady_clock::now() + patience;
  for (transport_->pump(0s); !transfer->done(); transport_->pump(kGlance)) {
    if (!go_on_() || std::chrono::steady_clock::now() > end) {
      return fail(
          "{} gave no answer in {}. Check that the agent runs, and that no network policy "
          "is in the way.",
          url_, format_duration(patience));
    }
  }
  if (const auto failure = transfer->failure(); failure && transfer->status() < 300) {
    return fail("{}. {}", failure->message, kRemedy);
  }
  return Reply{transfer->status(), std::move(transfer->body())};
}

Result<Document> AgentApi::get(const std::string& path, std::string_view list) {
  const auto reply = fetch_(path);
  if (!reply) {
    return propagate(reply);
  }
  if (reply->status >= 300) {
    return std::unexpected(refusal(url_, path, reply->status, reply->body));
  }
  auto answer = Document::parse(reply->body);
  const auto schema = answer ? (*answer)["schema"].integer() : std::nullopt;
  if (schema > kSchema) {
    return fail("the agent at {} is newer than this command. Use the agent's own binary.", url_);
  }
  if (schema != kSchema || !(*answer)[list].is_array()) {
    return fail("{} is not a cpuwarden agent: its {} is something else. {}", url_, path, kRemedy);
  }
  return answer;
}

}  // namespace cpuwarden
