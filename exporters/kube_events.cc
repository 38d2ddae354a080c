#include "exporters/kube_events.h"

#include <cctype>

#include <algorithm>
#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/json_writer.h"
#include "agent/node/derive/remedies/remedies.h"

namespace cpuwarden {
namespace {

// The API allows 1024 bytes, and a character that is cut grows when it is replaced.
constexpr std::size_t kLongestNote = 1000;
constexpr std::size_t kLongestInstance = 128;

// A command that is cut short may do something else.
std::string with_remedy(const std::string& message, const Remedy& remedy) {
  const std::string whole = message + ". " + remedy.text();
  return printable(whole).size() <= kLongestNote ? whole : message + ". " + remedy.summary;
}

}  // namespace

std::string reason_for(std::string_view kind) {
  std::string name;
  for (const std::string_view word : split(kind, '_')) {
    if (!word.empty()) {
      name.append(1, static_cast<char>(std::toupper(word.front()))).append(word.substr(1));
    }
  }
  return name;
}

bool KubeEvents::Budget::spend(Instant now) {
  const Instant after = std::max(full_at, now) + kRefill;
  if (after - now > kBurst * kRefill) {
    return false;
  }
  full_at = after;
  return true;
}

bool KubeEvents::allows(const Finding& finding, std::string_view change, Instant now) {
  if (finding.kind == Kind::kMemoryLeaked && finding.severity == Severity::kInfo) {
    return false;  // the kubelet frees a pod's memory only when it admits the next one
  }
  std::erase_if(last_sent_, [&](const auto& entry) { return now - entry.second >= kRepeatAfter; });
  const std::string key = fmt::format("{} {} {} {}", finding.id(), change,
                                      name_of(finding.severity), finding.cpus.str());
  if (last_sent_.contains(key) ||
      !(finding.severity == Severity::kInfo ? info_ : important_).spend(now)) {
    return false;
  }
  last_sent_[key] = now;
  return true;
}

std::optional<Request> KubeEvents::opened(const Finding& finding, const Objects& objects, Now now) {
  if (!allows(finding, "opened", now.monotonic)) {
    return std::nullopt;
  }
  return post({.reason = reason_for(name_of(finding.kind)),
               .action = "Audit",
               .note = with_remedy(finding.full_message(), finding.remedy),
               .warning = finding.severity != Severity::kInfo,
               .pod_uid = finding.pod_uid},
              objects, now.wall);
}

std::optional<Request> KubeEvents::closed(const Finding& finding, const Objects& objects, Now now) {
  if (!allows(finding, "closed", now.monotonic)) {
    return std::nullopt;
  }
  return post({.reason = reason_for(name_of(finding.kind)) + "Resolved",
               .action = "Audit",
               .note = "No longer so: " + finding.full_message(),
               .pod_uid = finding.pod_uid},
              objects, now.wall);
}

std::optional<Request> KubeEvents::corrected(const Correction& correction, const Objects& objects,
                                             Now now) {
  if ((correction.outcome != Outcome::kApplied && !correction.failed()) ||
      correction.outcome == Outcome::kBusy || !corrections_.spend(now.monotonic)) {
    return std::nullopt;
  }
  return post({.reason = correction.failed() ? "CorrectionFailed" : "Corrected",
               .action = correction.event_action,
               .note = correction.describe(),
               .warning = correction.failed(),
               .pod_uid = correction.pod_uid},
              objects, now.wall);
}

std::optional<Request> KubeEvents::stalled(const Stall& stall, const std::string& pod_uid,
                                           const NodeTraits& node, const Objects& objects,
                                           Now now) {
  std::erase_if(culprits_told_, [&](const auto& pod) { return !objects.pods.contains(pod.first); });
  auto& told = culprits_told_[pod_uid];
  std::erase_if(
      told, [&](const auto& entry) { return now.monotonic - entry.second >= kRepeatCulpritAfter; });
  const Duration between =
      node.budgets.contains(stall.cpu) ? kBetweenCulprits : kBetweenWithoutBudget;
  const bool is_too_soon = std::ranges::any_of(
      told, [&](const auto& entry) { return now.monotonic - entry.second < between; });
  if (!objects.pods.contains(pod_uid) || is_too_soon || told.contains(stall.culprit) ||
      !stalls_.spend(now.monotonic)) {
    return std::nullopt;
  }
  told[stall.culprit] = now.monotonic;
  return post({.reason = "Stalled",
               .action = "Record",
               .note = with_remedy(fmt::format("CPU {} was taken for {} at {} by {}", stall.cpu,
                                               format_duration(stall.length),
                                               rfc3339(stall.time, 3), stall.culprit.str()),
                                   remedy_for(stall.culprit, stall.cpu, node)),
               .pod_uid = pod_uid},
              objects, now.wall);
}

Request KubeEvents::post(const Event& event, const Objects& objects, WallTime now) {
  const Pod* pod = find_in(objects.pods, event.pod_uid);
  const std::string ns = pod != nullptr ? pod->name.ns : "default";
  JsonObject regarding;
  regarding.text("apiVersion", "v1");
  if (pod != nullptr) {
    regarding.text("kind", "Pod")
        .text("namespace", ns)
        .text("name", pod->name.name)
        .text("uid", pod->api_uid);
  } else {  // `kubectl describe node` looks for the name in the uid, as the kubelet writes it
    regarding.text("kind", "Node").text("name", node_).text("uid", node_);
  }
  const std::string name = fmt::format(
      "cpuwarden.{:x}.{:x}", Duration(now.time_since_epoch()).count(), fnv1a_64(node_) + serial_++);
  return {.method = "POST",
          .path = fmt::format("/apis/events.k8s.io/v1/namespaces/{}/events", url_encode(ns)),
          .content_type = "application/json",
          .body = JsonObject()
                      .text("apiVersion", "events.k8s.io/v1")
                      .text("kind", "Event")
                      .object("metadata", JsonObject().text("name", name))
                      .text("eventTime", rfc3339(now, 6))
                      .text("reportingController", "cpuwarden.dev/agent")
                      .text("reportingInstance", node_.substr(0, kLongestInstance))
                      .text("action", event.action)
                      .text("reason", event.reason)
                      .text("type", event.warning ? "Warning" : "Normal")
                      .object("regarding", regarding)
                      .text("note", printable(event.note).substr(0, kLongestNote))
                      .str()};
}

}  // namespace cpuwarden
