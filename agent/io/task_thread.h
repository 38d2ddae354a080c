#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace cpuwarden {

// Runs tasks in order on a thread of low priority, so that its callers wait for no file.
class TaskThread {
 public:
  explicit TaskThread(std::size_t most_waiting);

  // False if too many tasks are waiting, or after finish().
  bool post(std::function<void()> task);
  // Returns when the waiting tasks have run. The destructor does the same.
  void finish() { thread_ = {}; }

 private:
  void run(const std::stop_token& stop);

  std::size_t most_waiting_;
  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::function<void()>> tasks_;
  std::jthread thread_;
};

}  // namespace cpuwarden
