#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/findings/finding.h"

namespace cpuwarden {

// Turns what checks see now into findings that have lasted.
class FindingTracker {
 public:
  // A condition that returns within this time is the same finding, and resumes its clock.
  static constexpr Duration kShortGap = 30s;

  void update(const std::vector<CheckResult>& results, Now now);
  // Takes over a finding that an earlier process had open.
  void restore(const Finding& finding, Now now);

  // Most severe first.
  [[nodiscard]] std::vector<Finding> open() const;
  [[nodiscard]] std::set<std::string> pending_ids() const;
  // When the next pending finding will have lasted.
  [[nodiscard]] std::optional<Instant> next_due() const;
  // Set while a finding has lasted, but rests on cached objects that are older than this time.
  [[nodiscard]] std::optional<Instant> needs_confirmation_since() const;
  // The open findings whose check ran in the last audit.
  [[nodiscard]] std::vector<Finding> open_and_checked() const;
  // The CPUs whose finding opens at `now` if the condition still holds.
  [[nodiscard]] CpuSet due_cpus(Kind kind, Instant now) const;

 private:
  struct Clock {
    Duration held{};
    Instant last_seen;
    WallTime since;
    std::optional<Instant> lasted_at;  // when `held` reached the grace
    bool present = false;
    bool open = false;
  };

  struct Tracked {
    Finding finding;
    Duration grace{};
    std::optional<Instant> confirmed_at;
    bool paused = false;          // its check was skipped last time
    std::map<int, Clock> clocks;  // one a CPU, or a single one for the whole finding

    void advance(const Finding* seen, Now now);
    [[nodiscard]] bool is_confirmed(Instant lasted_at) const;
    void pause(Duration elapsed);
    [[nodiscard]] std::optional<Instant> due(const Clock& clock) const;
    [[nodiscard]] std::optional<Finding> lasted() const;
  };

  std::map<std::string, Tracked> tracked_;  // by id
  std::optional<Instant> last_update_;
};

}  // namespace cpuwarden
