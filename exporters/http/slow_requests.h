#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>

#include "agent/io/task_thread.h"
#include "exporters/http/routes.h"

struct MHD_Connection;

namespace cpuwarden {

// Holds a request back while another thread works out its answer. The server's thread makes every
// call.
class SlowRequests {
 public:
  static constexpr std::size_t kMostWaiting = 8;

  explicit SlowRequests(std::function<void()> wake) : wake_(std::move(wake)) {}

  // The server handles the request again when the answer is ready, or at once if too many wait.
  void begin(MHD_Connection* connection, SlowAnswer answer);
  // Unset if the connection has begun none.
  std::optional<Response> take_answer(MHD_Connection* connection);
  // The server can't stop while a request is held back. Any thread may call this.
  void finish() {
    is_finishing_ = true;
    thread_.finish();
  }

 private:
  std::function<void()> wake_;  // tells the server that a request has been resumed
  std::map<MHD_Connection*, std::shared_ptr<Response>> answers_;
  std::atomic<bool> is_finishing_ = false;
  TaskThread thread_{kMostWaiting};
};

}  // namespace cpuwarden
