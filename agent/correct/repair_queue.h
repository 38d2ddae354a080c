#pragma once

#include <future>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/correct/corrector.h"

namespace cpuwarden {

// Hands one corrector's repairs to the API thread, one at a time for each target, and collects the
// results.
class RepairQueue {
 public:
  static constexpr Duration kPause = 10s;
  static constexpr Duration kPauseAfterFailure = 1min;

  // With a null `api` it is a dry run.
  RepairQueue(const Corrector& corrector, const ApiRepair& repair, ApiQueue* api,
              const SourceOptions& options)
      : corrector_(corrector), repair_(repair), api_(api), options_(options) {}

  void start(const std::vector<Change>& changes, const Snapshot& snapshot);
  // The repairs that have ended. One that failed just like the one before it is left out.
  std::vector<Correction> collect(Instant now);

  // The CPUs to leave to their controller, because a repair is to come or was made within the
  // grace.
  [[nodiscard]] CpuSet awaited(const Snapshot& snapshot) const;
  [[nodiscard]] bool is_busy() const;

 private:
  struct Progress {
    Change change;
    std::future<Attempt> running;
    std::optional<Correction> last;
    Instant finished_at;
  };

  const Corrector& corrector_;
  const ApiRepair& repair_;
  ApiQueue* api_;
  const SourceOptions& options_;
  std::map<std::string, Progress> by_target_;
  std::map<int, Instant> repaired_at_;
};

}  // namespace cpuwarden
