#include "agent/daemon/node/notifier.h"

#include <algorithm>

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

void Notifier::stalls(const std::vector<StallReading>& readings, const Snapshot& snapshot) {
  constexpr Duration kWorthAnEvent = 1ms;  // for a pod with no budget
  for (const StallReading& reading : readings) {
    const auto counted_length = [](const Stall& stall) {
      return stall.culprit.is_allowed || stall.culprit.is_estimate() ? 0s : stall.length;
    };
    const auto worst = std::ranges::max_element(reading.stalls, {}, counted_length);
    if (api_ != nullptr && worst != reading.stalls.end() &&
        counted_length(*worst) > reading.budget.value_or(kWorthAnEvent)) {
      post(events(snapshot).stalled(*worst, reading.pod_uid, call_with_parts(traits_of, snapshot),
                                    snapshot.objects, snapshot.now));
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
