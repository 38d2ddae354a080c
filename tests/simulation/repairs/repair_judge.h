#pragma once

#include <map>
#include <set>
#include <stdexcept>
#include <string>

#include "tests/simulation/repairs/repair_world.h"

namespace cpuwarden::test {

struct WrongRepair : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Holds the files that the agent has written against what is really so. It throws WrongRepair.
class RepairJudge {
 public:
  RepairJudge(RepairWorld& world, std::map<std::string, std::uint64_t>& tally)
      : world_(world), tally_(tally) {}

  // Call it before the world goes on.
  void judge_writes();
  // The ledger is about to change after the agent's last read, which no agent can prevent.
  void excuse_present_ledger();
  // By the end of its step, the agent must have made up for such a write.
  void end_step(bool was_killed);
  // For a node that has been left in peace for long enough.
  void expect_all_repaired() const;
  void expect_masks_given_back() const;
  void revert_and_compare();

  int writes_in_the_fight = 0;

 private:
  [[nodiscard]] const RepairPod& pod_with(const std::string& file) const;
  void judge_cpuset(const std::string& file, const std::string& value);
  void judge_quota(const std::string& file, const std::string& value) const;
  void judge_release(const std::string& file);
  void judge_mask(const std::string& file, const std::string& value);
  void expect_in_journal(const std::string& file) const;
  void forget_others_writes();

  RepairWorld& world_;
  std::map<std::string, std::uint64_t>& tally_;
  std::map<std::string, std::string> originals_;  // of the files that hold the agent's value
  std::map<std::string, std::string> last_written_;
  std::map<int, CpuSet> excused_;  // by pod
  std::optional<CpuSet> excused_exclusive_;
  std::set<std::string> stale_;
};

}  // namespace cpuwarden::test
