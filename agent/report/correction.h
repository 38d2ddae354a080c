#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/base/cpu_set.h"

namespace cpuwarden {

enum class Outcome : std::uint8_t {
  kApplied,
  kDryRun,
  kBlockedByGovernor,
  kOffline,
  kReadOnly,
  kNotKept,  // the write succeeded, and something else was read back
  kFailed,
  kNotNeeded,  // fresh reads left nothing to repair
  kBusy,       // another program holds the lock
};

inline constexpr auto kOutcomeNames =
    std::to_array<std::string_view>({"applied", "dry_run", "blocked_by_governor", "offline",
                                     "read_only", "not_kept", "failed", "not_needed", "busy"});

inline std::string_view name_of(Outcome outcome) {
  return kOutcomeNames.at(std::to_underlying(outcome));
}

// One change that the agent made, or tried to.
struct Correction {
  std::string action;        // the corrector's name
  std::string event_action;  // the same, as a Kubernetes Event gives it
  std::string change;        // "set EPP of CPU 2 from power to performance"
  Outcome outcome = Outcome::kFailed;
  CpuSet cpus;
  std::string from;  // the old value, or the workload that the CPUs leave
  std::string to;
  std::string cause;   // of a failure, with its remedy
  std::string target;  // the cgroup, address or mask; empty where the CPUs say it
  std::string pod_uid;
  std::vector<std::string> writes;  // as shell commands

  [[nodiscard]] bool failed() const {
    return outcome != Outcome::kApplied && outcome != Outcome::kDryRun &&
           outcome != Outcome::kNotNeeded;
  }
  [[nodiscard]] std::string describe() const;
  bool operator==(const Correction&) const = default;
};

}  // namespace cpuwarden
