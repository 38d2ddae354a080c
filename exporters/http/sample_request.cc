#include "exporters/http/sample_request.h"

#include <sys/eventfd.h>

namespace cpuwarden {

SampleRequest::SampleRequest() : requested_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {}

void SampleRequest::request(Instant now, Duration max_wait) {
  const auto is_fresh = [&] { return now - published_at_ < kFresh; };
  std::unique_lock lock(mutex_);
  if (!is_fresh()) {
    eventfd_write(fd(), 1);
    answered_.wait_for(lock, max_wait, is_fresh);
  }
}

void SampleRequest::fulfil(Instant now) {
  {
    const std::scoped_lock lock(mutex_);
    eventfd_t requests = 0;
    eventfd_read(fd(), &requests);
    published_at_ = now;
  }
  answered_.notify_all();
}

}  // namespace cpuwarden
