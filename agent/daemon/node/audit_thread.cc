#include "agent/daemon/node/audit_thread.h"

#include <sys/eventfd.h>

#include "agent/io/affinity.h"

namespace cpuwarden {

AuditThread::AuditThread(Auditor auditor)
    : auditor_(std::move(auditor)),
      finished_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void AuditThread::submit(AuditJob job) {
  {
    const std::scoped_lock lock(mutex_);
    job_ = std::move(job);
  }
  submitted_.notify_one();
}

std::optional<AuditResult> AuditThread::take_result() {
  const std::scoped_lock lock(mutex_);
  eventfd_t count = 0;
  eventfd_read(fd(), &count);
  return std::exchange(result_, std::nullopt);
}

void AuditThread::run(const std::stop_token& stop) {
  yield_to_the_reactor();
  std::unique_lock lock(mutex_);
  while (submitted_.wait(lock, stop, [this] { return job_.has_value(); })) {
    AuditJob job = std::exchange(job_, std::nullopt).value_or(AuditJob{});
    lock.unlock();
    AuditResult result = auditor_.run(std::move(job));
    lock.lock();
    result_ = std::move(result);
    eventfd_write(fd(), 1);
  }
}

}  // namespace cpuwarden
