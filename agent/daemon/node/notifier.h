#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "agent/daemon/changes.h"
#include "agent/node/state/snapshot.h"
#include "agent/sources/objects/api_thread.h"
#include "exporters/kube_events.h"

namespace cpuwarden {

// Posts findings and corrections as Kubernetes Events, and logs corrections.
class Notifier {
 public:
  // With a null `api` it only logs.
  explicit Notifier(ApiThread* api) : api_(api) {}

  void findings(const FindingChanges& changes, const Snapshot& snapshot);
  void correction(const Correction& made, const Snapshot& snapshot);
  void stalls(const std::vector<StallReading>& readings, const Snapshot& snapshot);

 private:
  KubeEvents& events(const Snapshot& snapshot);
  void post(std::optional<Request> request);

  ApiThread* api_;
  std::optional<KubeEvents> events_;
  std::shared_ptr<std::atomic<bool>> posting_fails_ = std::make_shared<std::atomic<bool>>();
};

}  // namespace cpuwarden
