#include "agent/daemon/node/state_request.h"

#include <sys/eventfd.h>

namespace cpuwarden {

StateRequest::StateRequest() : requested_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {}

std::shared_ptr<const RunningState> StateRequest::request(Duration max_wait) {
  const std::scoped_lock turn(one_at_a_time_);
  std::unique_lock lock(mutex_);
  is_awaited_ = true;
  eventfd_write(fd(), 1);
  answered_.wait_for(lock, max_wait, [this] { return state_ != nullptr || is_closed_; });
  is_awaited_ = false;
  return std::exchange(state_, nullptr);
}

bool StateRequest::take() const {
  eventfd_t requests = 0;
  return eventfd_read(fd(), &requests) == 0;
}

void StateRequest::fulfil(RunningState state) {
  {
    const std::scoped_lock lock(mutex_);
    if (is_awaited_) {
      state_ = std::make_shared<const RunningState>(std::move(state));
    }
  }
  answered_.notify_one();
}

void StateRequest::close() {
  {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
  }
  answered_.notify_one();
}

}  // namespace cpuwarden
