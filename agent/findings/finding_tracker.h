#pragma once

#include <map>
#include <memory>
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
  // Takes over a finding that an earlier process had open. False if it is past the bound, and is
  // only counted.
  bool restore(const Finding& finding, Now now);

  // Most severe first.
  [[nodiscard]] std::vector<Finding> open() const;
  // The open findings that open() leaves out.
  [[nodiscard]] std::vector<OmittedFindings> omitted() const;
  [[nodiscard]] std::set<std::uint64_t> detailed_keys() const;
  // The UIDs of the pods that findings name, each with whether one of its findings is open.
  [[nodiscard]] std::map<std::string, bool> pods() const;
  [[nodiscard]] std::set<std::string> pending_ids() const;
  // Only those above info, and not ignored.
  [[nodiscard]] std::size_t count_pending() const;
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
    int key = 0;
    bool present = false;
    bool open = false;
    bool is_second_wait = false;  // the first ended in a late confirmation
  };

  // What the findings of one check share.
  struct CheckState {
    Kind kind{};
    Duration grace{};
    std::optional<Instant> confirmed_at;
    std::size_t restored = 0;
    bool is_paused = false;  // the check was skipped last time

    [[nodiscard]] bool is_confirmed(Instant lasted_at) const;
  };

  struct Tracked {
    const CheckState* check = nullptr;
    FindingDigest digest;
    std::unique_ptr<Finding> finding;  // null past the bound
    std::vector<Clock> clocks;         // one a CPU, or a single one for the whole finding; by key
    bool was_seen = false;             // in the update under way

    void see(const FindingDigest& seen, const Finding* detail, Now now);
    void advance(const CpuSet& present, Now now);
    [[nodiscard]] std::optional<Instant> due(const Clock& clock) const;
    [[nodiscard]] bool is_pending() const;
    [[nodiscard]] std::optional<Finding> lasted() const;
  };

  CheckState& check_of(Kind kind, const std::string& ledger);

  std::map<std::pair<Kind, std::string>, CheckState> checks_;
  std::map<std::uint64_t, Tracked> tracked_;  // by key
  std::optional<Instant> last_update_;
};

}  // namespace cpuwarden
