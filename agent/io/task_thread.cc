#include "agent/io/task_thread.h"

#include "agent/io/affinity.h"

namespace cpuwarden {

TaskThread::TaskThread(std::size_t most_waiting)
    : most_waiting_(most_waiting), thread_([this](const std::stop_token& stop) { run(stop); }) {}

bool TaskThread::post(std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    if (tasks_.size() >= most_waiting_) {
      return false;
    }
    tasks_.push_back(std::move(task));
  }
  posted_.notify_one();
  return true;
}

void TaskThread::run(const std::stop_token& stop) {
  yield_to_the_reactor();
  std::unique_lock lock(mutex_);
  while (posted_.wait(lock, stop, [this] { return !tasks_.empty(); })) {
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    lock.lock();
  }
  most_waiting_ = 0;
}

}  // namespace cpuwarden
