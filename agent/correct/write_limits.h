#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "agent/correct/corrector.h"

namespace cpuwarden {

// How often one corrector may write: its rate limit, its back-off, and its count of the writes that
// someone else undid.
class WriteLimits {
 public:
  static constexpr std::size_t kMostAtOnce = 32;
  static constexpr std::size_t kMostInAMinute = 128;
  static constexpr Duration kRetrySoon = 5s;
  static constexpr Duration kRetryRefused = 5min;

  // How many writes the corrector may make now.
  [[nodiscard]] std::size_t room(Instant now);
  [[nodiscard]] bool is_backing_off(const Change& change, Instant now) const;
  // For a write that is due: true if others have now undone the target's last write too often.
  bool is_undone_too_often(const Change& change, Instant now);
  // False for a failure that has been reported before.
  bool record(const Change& change, const Attempt& attempt, Instant now);

 private:
  struct TargetHistory {
    std::string written;
    std::vector<Instant> reversals;
    std::string refused;  // the value that could not be written
    std::string cause;
    Instant retry_at;
    Instant tried_at;
  };

  std::map<std::string, TargetHistory> targets_;
  std::deque<Instant> writes_;
};

}  // namespace cpuwarden
