#include "agent/cli/capture_history.h"

#include "agent/base/text.h"
#include "agent/history/history_store.h"
#include "agent/history/search.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostCaptured = 10'000;

void rename_pod(PodName& pod, Pseudonyms& names) {
  pod = {names.of(NameOf::kNamespace, pod.ns), names.of(NameOf::kPod, pod.name)};
}

// The kernel's own names, such as those of softirqs and functions, say nothing about a cluster.
void rename_culprit(Culprit& culprit, Pseudonyms& names) {
  if (const auto parts = split(culprit.origin, '/'); parts.size() == 2) {
    PodName pod{std::string(parts.front()), std::string(parts.back())};
    rename_pod(pod, names);
    culprit.origin = pod.str();
  } else {
    culprit.origin = names.of(NameOf::kCgroup, culprit.origin);
  }
  culprit.sender = names.of(NameOf::kProcess, culprit.sender);
  if (culprit.cause == Cause::kIrq ||
      (culprit.cause == Cause::kTask && culprit.by != UsedBy::kIdle &&
       culprit != Culprit::small_tasks())) {
    culprit.name =
        names.of(culprit.cause == Cause::kIrq ? NameOf::kDevice : NameOf::kProcess, culprit.name);
  }
}

}  // namespace

void capture_history(Capture& capture) {
  const HistoryReader log = HistoryReader::of_folder(history_folder(capture.options.state_folder));
  if (log.range().empty()) {
    return;
  }
  Pseudonyms& names = capture.names;
  FoundStalls stalls = find_stalls(log, {.limit = kMostCaptured});
  for (Stall& stall : stalls.stalls) {
    rename_pod(stall.pod, names);
    stall.container = names.of(NameOf::kContainer, stall.container);
    stall.pod_uid = names.on() ? "" : stall.pod_uid;
    stall.thread = names.of(NameOf::kProcess, stall.thread);
    rename_culprit(stall.culprit, names);
    for (StallPart& part : stall.parts) {
      rename_culprit(part.culprit, names);
    }
  }
  for (PodStalls& pod : stalls.pods) {
    rename_pod(pod.pod, names);
    pod.pod_uid = names.on() ? "" : pod.pod_uid;
    for (CulpritTime& time : pod.culprits) {
      rename_culprit(time.culprit, names);
    }
  }
  FoundEvents events = find_events(log, {.limit = kMostCaptured});
  for (HistoryEvent& event : events.events) {
    rename_pod(event.pod, names);
    event.message = names.on() ? "" : event.message;  // a message can hold any name
  }
  events.open_findings.resize(names.on() ? 0 : events.open_findings.size());
  const std::string node = names.of(NameOf::kNode, capture.snapshot.host.name);
  stalls.node = events.node = node;
  capture.tar.add_file("cpuwarden-stalls.json", to_wire(stalls).str() + '\n');
  capture.tar.add_file("cpuwarden-history.json", to_wire(events).str() + '\n');
}

}  // namespace cpuwarden
