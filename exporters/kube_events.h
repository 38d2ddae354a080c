#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/findings/finding.h"
#include "agent/kube/api.h"
#include "agent/node/derive/remedies/traits.h"
#include "agent/node/state/objects.h"
#include "agent/node/state/stall.h"
#include "agent/report/correction.h"

namespace cpuwarden {

// A kind of finding as Kubernetes writes a reason: CoreLeaked for core_leaked.
std::string reason_for(std::string_view kind);

// Makes the requests that post Kubernetes Events, within limits that hold for a whole fleet.
// An Event is about its pod while the API has one, and else about the Node.
class KubeEvents {
 public:
  static constexpr int kBurst = 25;
  static constexpr Duration kRefill = 1min;        // for each Event after the burst
  static constexpr Duration kRepeatAfter = 10min;  // for a finding that flaps

  static constexpr Duration kRepeatCulpritAfter = 24h;
  static constexpr Duration kBetweenCulprits = 5min;  // of one pod
  // A pod with no budget is stalled by one culprit after another, which is one lasting state.
  static constexpr Duration kBetweenWithoutBudget = 1h;

  explicit KubeEvents(std::string node) : node_(std::move(node)) {}

  // Each is empty if a limit holds the Event back.
  std::optional<Request> opened(const Finding& finding, const Objects& objects, Now now);
  std::optional<Request> closed(const Finding& finding, const Objects& objects, Now now);
  std::optional<Request> corrected(const Correction& correction, const Objects& objects, Now now);
  // For a culprit that has not stalled this pod lately.
  std::optional<Request> stalled(const Stall& stall, const std::string& pod_uid,
                                 const NodeTraits& node, const Objects& objects, Now now);

 private:
  // A token bucket, kept as the time at which it will be full again.
  struct Budget {
    Instant full_at;
    bool spend(Instant now);
  };

  struct Event {
    std::string reason;
    std::string action;
    std::string note;
    bool warning = false;
    std::string pod_uid;
  };

  bool allows(const Finding& finding, std::string_view change, Instant now);
  Request post(const Event& event, const Objects& objects, WallTime now);

  std::string node_;
  Budget important_;
  Budget info_;  // a budget of its own, so that info findings can't crowd out a warning
  Budget corrections_;
  Budget stalls_;
  std::map<std::string, std::map<Culprit, Instant>> culprits_told_;  // by the pod's UID
  std::map<std::string, Instant> last_sent_;
  unsigned serial_ = 0;
};

}  // namespace cpuwarden
