#include "agent/daemon/node/condition_keeper.h"

#include "agent/io/log.h"

namespace cpuwarden {

void ConditionKeeper::update(const Audit& audit, Now now) {
  if (api_ == nullptr || last_write_->is_pending) {
    return;
  }
  const NodeCondition wanted = NodeCondition::of(audit);
  const bool is_transition = wanted.status != sent_.status;
  const Duration wait = wanted != sent_ || last_write_->has_failed ? kSpacing : kHeartbeat;
  if (!is_transition && now.monotonic - sent_at_ < wait) {
    return;
  }
  const WallTime since = is_transition ? now.wall : since_;
  const auto write = [wanted, since, now, node = audit.node, last = last_write_](Api& api) {
    const Status written = wanted.write(api, node, since, now.wall);
    if (!last->has_failed.exchange(!written) && !written) {
      log::warn(
          "cannot set the Node's condition; grant patch on nodes/status, or pass "
          "--node-condition off",
          {{"cause", written.error().message}});
    }
    last->is_pending = false;
  };
  last_write_->is_pending = true;
  if (!api_->submit(write, /*urgent=*/false)) {
    last_write_->is_pending = false;
    return;
  }
  sent_ = wanted;
  sent_at_ = now.monotonic;
  since_ = since;
}

}  // namespace cpuwarden
