#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "agent/daemon/node/auditor.h"
#include "agent/io/file.h"

namespace cpuwarden {

// Runs an Auditor on a thread of its own, one job at a time.
class AuditThread {
 public:
  explicit AuditThread(Auditor auditor);

  // The last job's result must have been taken.
  void submit(AuditJob job);
  // Readable while a result is waiting.
  [[nodiscard]] int fd() const { return finished_.get(); }
  std::optional<AuditResult> take_result();

 private:
  void run(const std::stop_token& stop);

  Auditor auditor_;
  UniqueFd finished_;
  std::mutex mutex_;
  std::condition_variable_any submitted_;
  std::optional<AuditJob> job_;
  std::optional<AuditResult> result_;
  std::jthread thread_;
};

}  // namespace cpuwarden
