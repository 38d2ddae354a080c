#pragma once

#include <condition_variable>
#include <mutex>

#include "agent/base/time.h"
#include "agent/io/file.h"

namespace cpuwarden {

// Lets the HTTP thread ask the daemon for fresh counters, so that they are sampled only when
// someone reads them.
class SampleRequest {
 public:
  static constexpr Duration kFresh = 250ms;
  static constexpr Duration kMaxWait = 20ms;

  SampleRequest();

  // Returns when fresh counters have been published, or after `max_wait`.
  void request(Instant now, Duration max_wait = kMaxWait);

  // Readable from a request until it is fulfilled.
  [[nodiscard]] int fd() const { return requested_.get(); }
  void fulfil(Instant now);

 private:
  UniqueFd requested_;
  std::mutex mutex_;
  std::condition_variable answered_;
  Instant published_at_;
};

}  // namespace cpuwarden
