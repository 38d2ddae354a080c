#pragma once

#include <map>
#include <set>
#include <stdexcept>
#include <string>

#include "agent/report/report.h"
#include "tests/simulation/world.h"

namespace cpuwarden::test {

// How long the simulated auditor may take for one job.
inline constexpr Duration kLongestAudit = 500ms;

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// How often each thing happened, to show that the invariants had something to hold against.
using Tally = std::map<std::string_view, int>;

// Holds what the agent does against what is so, and throws a Violation.
class Invariants {
 public:
  Invariants(World& world, Tally& tally) : world_(world), tally_(tally) {}

  void agent_started();
  void agent_saw_cgroup(const std::string& pod_uid) { witnessed_.insert(pod_uid); }
  void agent_is_hindered() { hindered_at_ = world_.now; }

  void corrected(const Correction& correction);
  // `owned` had a live owner of any profile when the patch was sent.
  void patched(const CpuSet& removed, const CpuSet& owned);
  void reported(const Audit& audit);
  void check_deadlines() const;
  // That the agent wrote nothing but what it told of.
  void check_files() const;
  void count(std::string_view what) { ++tally_[what]; }

 private:
  [[nodiscard]] Instant deadline(const Leak& leak) const;
  void compare_with_last_process(const Audit& audit);

  World& world_;
  Tally& tally_;
  Instant hindered_at_;
  std::set<std::string> witnessed_;  // by this process
  std::vector<Finding> open_;
  int open_in_boot_ = 0;
  bool is_first_audit_ = true;
};

}  // namespace cpuwarden::test
