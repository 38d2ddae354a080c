#include "agent/sources/objects/api_thread.h"

#include <sys/eventfd.h>

namespace cpuwarden {
namespace {

constexpr std::size_t kMostTasks = 100;
constexpr Duration kTurn = 1s;
constexpr Duration kIdleTurn = 10s;
constexpr Duration kCallLimit = 20s;
constexpr int kMostAttempts = 5;

Instant now() { return std::chrono::steady_clock::now(); }

}  // namespace

ApiThread::ApiThread(Connection connection, const std::string& node, FirstList first_list)
    : transport_(std::move(connection)),
      cache_(node, transport_, first_list),
      updated_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      update_(cache_.step(now())),
      thread_([this] { run(); }) {}

ApiThread::~ApiThread() {
  stopping_ = true;
  transport_.wake();
  thread_.join();
}

void ApiThread::await_first_view(Duration limit) {
  std::unique_lock lock(mutex_);
  tried_.wait_for(lock, limit, [this] { return has_tried_; });
}

std::optional<ObjectUpdate> ApiThread::take_update() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(update_, std::nullopt);
}

void ApiThread::confirm(Instant since) {
  confirm_since_ = std::max(since, confirm_since_.load());
  transport_.wake();
}

bool ApiThread::submit(Task task, bool urgent) {
  const std::scoped_lock lock(mutex_);
  if (tasks_.size() >= kMostTasks && !urgent) {
    return false;
  }
  tasks_.emplace(urgent ? tasks_.begin() : tasks_.end(), std::move(task), urgent);
  transport_.wake();
  return true;
}

void ApiThread::acknowledge_update() const {
  eventfd_t count = 0;
  eventfd_read(updated_.get(), &count);
}

void ApiThread::announce() const { eventfd_write(updated_.get(), 1); }

void ApiThread::run() {
  while (!stopping_) {
    std::unique_lock lock(mutex_);
    if (tasks_.empty()) {
      lock.unlock();
      turn(cache_.is_idle() ? kIdleTurn : kTurn);
      continue;
    }
    const auto [task, urgent] = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task(*this);
    if (urgent) {
      announce();
    }
  }
}

void ApiThread::turn(Duration limit) {
  transport_.pump(limit);
  cache_.confirm(confirm_since_);
  if (auto update = cache_.step(now())) {
    std::unique_lock lock(mutex_);
    if (update_) {
      update->pods.merge(update_->pods);  // where both have a pod, the newer one stays
    }
    update_ = std::move(update);
    has_tried_ = cache_.has_tried();
    lock.unlock();
    tried_.notify_all();
    announce();
  }
}

Result<Document> ApiThread::call(const Request& request) {
  for (int attempt = 1;; ++attempt) {
    const auto transfer = transport_.start(request);
    for (const Instant end = now() + kCallLimit; !transfer->done(); turn(kTurn)) {
      if (stopping_ || now() > end) {
        return fail("the API server does not answer");
      }
    }
    const auto failure = transfer->failure();
    if (!failure) {
      return Document::parse(transfer->body());
    }
    // A patch was planned on what was read a moment ago, so it is not sent later.
    if (transfer->retry_after() == Duration::zero() || attempt == kMostAttempts ||
        request.method == "PATCH") {
      return std::unexpected(*failure);
    }
    for (const Instant again = now() + transfer->retry_after(); now() < again && !stopping_;) {
      turn(kTurn);
    }
  }
}

}  // namespace cpuwarden
