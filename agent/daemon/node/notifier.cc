#include "agent/daemon/node/notifier.h"

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/log.h"

namespace cpuwarden {

void Notifier::findings(const FindingChanges& changes, const Snapshot& snapshot) {
  for (const Finding& finding : changes.opened) {
    post(events(snapshot).opened(finding, snapshot.objects, snapshot.now));
  }
  for (const Finding& finding : changes.closed) {
    post(events(snapshot).closed(finding, snapshot.objects, snapshot.now));
  }
}

void Notifier::correction(const Correction& made, const Snapshot& snapshot) {
  log_correction(made);
  post(events(snapshot).corrected(made, snapshot.objects, snapshot.now));
}

void Notifier::ignored_annotations(const Snapshot& snapshot) {
  if (snapshot.depth != Depth::kFull) {  // a change to a pinned pod makes an audit full
    return;
  }
  std::erase_if(annotations_told_,
                [&](const std::string& uid) { return !snapshot.objects.pods.contains(uid); });
  for (const auto& [uid, pod] : snapshot.objects.pods) {
    const std::string* asked = find_in(pod.annotations, kEppAnnotation);
    const bool allowed = snapshot.settings.epp.annotation_namespaces.contains(pod.name.ns);
    if (asked != nullptr && (!allowed || !is_epp_name(*asked)) &&
        annotations_told_.insert(uid).second) {
      log::warn("a pod's cpuwarden.dev/epp annotation is ignored",
                {{"namespace", pod.name.ns},
                 {"pod", pod.name.name},
                 {"cause", allowed ? fmt::format("{} is not one of {}", excerpt(*asked),
                                                 join(kEppNames, ", "))
                                   : "its namespace is not in --epp.annotation-namespaces"}});
    }
  }
}

KubeEvents& Notifier::events(const Snapshot& snapshot) {
  return events_ ? *events_ : events_.emplace(snapshot.host.name);
}

void Notifier::post(std::optional<Request> request) {
  if (api_ == nullptr || !request) {
    return;
  }
  api_->submit(
      [request = std::move(*request), fails = posting_fails_](Api& api) {
        const auto answer = api.call(request);
        if (!fails->exchange(!answer) && !answer) {
          log::warn("cannot post Events; --events off stops trying",
                    {{"cause", answer.error().message}});
        }
      },
      false);
}

}  // namespace cpuwarden
