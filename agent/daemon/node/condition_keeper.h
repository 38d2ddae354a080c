#pragma once

#include <atomic>
#include <memory>

#include "exporters/node_condition.h"

namespace cpuwarden {

// Decides when the Node's condition is written. The writes run on the API's thread.
class ConditionKeeper {
 public:
  static constexpr Duration kHeartbeat = 5min;  // node-problem-detector's
  // Between writes, other than the first try of a new status.
  static constexpr Duration kSpacing = 10s;

  // With a null `api` it does nothing.
  explicit ConditionKeeper(ApiQueue* api) : api_(api) {}

  // Runs after each audit.
  void update(const Audit& audit, Now now);

 private:
  struct LastWrite {
    std::atomic<bool> is_pending = false;
    std::atomic<bool> has_failed = false;
  };

  ApiQueue* api_;
  NodeCondition sent_;
  Instant sent_at_;
  WallTime since_;
  std::shared_ptr<LastWrite> last_write_ = std::make_shared<LastWrite>();
};

}  // namespace cpuwarden
