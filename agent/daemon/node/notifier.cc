#include "agent/daemon/node/notifier.h"

#include <algorithm>
#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/log.h"
#include "agent/node/derive/stalls/budget.h"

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

void Notifier::stalls(const std::vector<StallReading>& readings, const Snapshot& snapshot) {
  constexpr Duration kWorthAnEvent = 1ms;  // for a pod with no budget
  for (const StallReading& reading : readings) {
    const auto worst = std::ranges::max_element(reading.stalls, {}, &Stall::length);
    if (api_ != nullptr && worst != reading.stalls.end() && !reading.is_invited(worst->culprit) &&
        worst->length > stall_budget(snapshot, reading.pod_uid).value_or(kWorthAnEvent)) {
      post(events(snapshot).stalled(*worst, reading.pod_uid, housekeeping_cpus(snapshot),
                                    snapshot.objects, snapshot.now));
    }
  }
}

void Notifier::ignored_annotations(const Snapshot& snapshot) {
  if (snapshot.depth != Depth::kFull) {  // a change to a pinned pod makes an audit full
    return;
  }
  for (auto* told : {&annotations_told_, &budgets_told_}) {
    std::erase_if(*told,
                  [&](const std::string& uid) { return !snapshot.objects.pods.contains(uid); });
  }
  for (const auto& [uid, pod] : snapshot.objects.pods) {
    if (const std::string* budget = find_in(pod.annotations, kStallBudgetAnnotation);
        budget != nullptr && !parse_stall_budget(*budget) && budgets_told_.insert(uid).second) {
      log::warn(
          "a pod's cpuwarden.dev/max-stall annotation is ignored",
          {{"namespace", pod.name.ns},
           {"pod", pod.name.name},
           {"cause", excerpt(*budget) + " is not a duration above zero; write one like 500us"}});
    }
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
