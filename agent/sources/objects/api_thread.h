#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "agent/io/file.h"
#include "agent/kube/api.h"
#include "agent/kube/transport.h"
#include "agent/sources/objects/node_cache.h"

namespace cpuwarden {

// The one thread that talks to the API server. Only await_first_view() waits for it.
class ApiThread : public ApiQueue, private Api {
 public:
  ApiThread(Connection connection, const std::string& node, FirstList first_list);
  ApiThread(const ApiThread&) = delete;
  ApiThread& operator=(const ApiThread&) = delete;
  ~ApiThread() override;

  void await_first_view(Duration limit);
  // Unset if nothing has changed since the last call.
  std::optional<ObjectUpdate> take_update();
  void confirm(Instant since) override;
  // The watches go on while a task waits for an answer.
  bool submit(Task task, bool urgent) override;

  // Readable after an update or an urgent task, until acknowledged.
  [[nodiscard]] int update_fd() const { return updated_.get(); }
  void acknowledge_update() const;

 private:
  Result<Document> call(const Request& request) override;
  void run();
  void turn(Duration limit);
  void announce() const;

  Transport transport_;
  NodeCache cache_;
  UniqueFd updated_;
  std::atomic<bool> stopping_ = false;
  std::atomic<Instant> confirm_since_;

  mutable std::mutex mutex_;
  std::condition_variable tried_;
  bool has_tried_ = false;
  std::optional<ObjectUpdate> update_;
  std::deque<std::pair<Task, bool>> tasks_;

  std::thread thread_;
};

}  // namespace cpuwarden
