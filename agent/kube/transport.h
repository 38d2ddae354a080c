// HTTP to the API server. Each request blocks on a thread and a connection of its own, so giving up
// a stalled watch also gives up its socket.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "agent/kube/api.h"

namespace cpuwarden {

class Transport;

// One request. It advances in Transport::pump(), and is abandoned when destroyed.
class Transfer {
 public:
  Transfer(Transport& transport, Request request);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  // Zero until the server has answered.
  [[nodiscard]] int status() const { return seen_.head.status; }
  [[nodiscard]] bool done() const { return seen_.outcome.has_value(); }
  // What has arrived. A reader of a stream erases what it has used.
  std::string& body() { return seen_.body; }
  // Once done: what went wrong, with any HTTP status as its code.
  [[nodiscard]] std::optional<Error> failure() const;
  [[nodiscard]] Duration retry_after() const;

 private:
  friend class Transport;

  struct Progress {
    ResponseHead head;
    std::string body;
    std::optional<Status> outcome;
  };

  void run(const Request& request, const std::stop_token& stop);
  void take_arrivals();

  Transport& transport_;
  Progress seen_;
  Progress arrived_;  // guarded by the transport's mutex
  std::jthread thread_;
};

// One thread makes all calls but wake(). The transport must outlive its transfers.
class Transport {
 public:
  explicit Transport(Connection connection) : connection_(std::move(connection)) {}

  std::unique_ptr<Transfer> start(const Request& request) {
    return std::make_unique<Transfer>(*this, request);
  }
  // Waits up to `limit` for traffic, and hands it to the transfers.
  void pump(Duration limit);
  // Ends a wait.
  void wake();
  // From `from` on, a watch's event is held back for kBatchTime, so that a burst costs one wake-up.
  // A later `from` releases what is held. Any thread may call it.
  void batch_watches(Instant from);

  static constexpr Duration kBatchTime = 2s;

 private:
  friend class Transfer;

  Connection connection_;
  std::set<Transfer*> transfers_;

  std::mutex mutex_;
  std::condition_variable news_;
  std::condition_variable_any taken_;
  std::condition_variable_any batching_changed_;
  Instant batch_from_ = Instant::max();
  bool has_news_ = false;
  std::vector<StreamPtr> idle_streams_;
};

}  // namespace cpuwarden
