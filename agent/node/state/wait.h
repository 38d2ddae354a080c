// A thread waits while it is runnable and off the CPU.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/base/names.h"
#include "agent/base/time.h"
#include "agent/node/state/cgroup.h"
#include "agent/node/state/demand.h"
#include "agent/node/state/stall.h"

namespace cpuwarden {

enum class WaitCause : std::uint8_t {
  kOwnLimit,
  kParentLimit,
  kSelf,
  kPod,
  kHost,
  kKernel,
  kIdle,
  kUnknown
};

inline constexpr auto kWaitCauseNames = std::to_array<std::string_view>(
    {"own_limit", "parent_limit", "self", "pod", "host", "kernel", "idle", "unknown"});

inline std::string_view name_of(WaitCause cause) {
  return kWaitCauseNames.at(std::to_underlying(cause));
}

inline bool is_by_others(WaitCause cause) {
  return cause == WaitCause::kPod || cause == WaitCause::kHost || cause == WaitCause::kKernel;
}

using WaitCauses = std::array<Duration, kWaitCauseNames.size()>;

// A victim or a culprit. Readings share one, since there are many for each.
struct WaitParty {
  Account account;
  PodName pod;
  std::string workload;
  bool is_pinned = false;

  bool operator==(const WaitParty&) const = default;
};

// The time for which one culprit kept a victim waiting.
struct Blame {
  WaitCause cause = WaitCause::kUnknown;
  std::shared_ptr<const WaitParty> party;  // null unless it is a pod or a unit
  bool found_no_row = false;  // the kernel's table was full, so only the cause is known
  Duration time{};

  // "pod batch/etl-x7k2p", "backup.service", "kernel threads".
  [[nodiscard]] std::string str() const;
  // Why the culprit has no name. Empty if it has one, or needs none.
  [[nodiscard]] std::string_view reason() const;
};

struct Waits {
  Duration ran{};
  WaitCauses causes{};
  std::vector<Blame> culprits;  // of the waits for others, and of the unknown ones

  [[nodiscard]] Duration waited() const;
  [[nodiscard]] Duration waited_for_others() const;
  // Of the time that the victim wanted a CPU.
  [[nodiscard]] double share_of_wanted(Duration time) const;
  void add(const Blame& blame);
  Waits& operator+=(const Waits& other);
  // Sorts the culprits by time, and drops all but the first `count`. The causes keep their time.
  void keep_largest(std::size_t count);
  // The culprits, and each cause's time that has none, the largest first.
  [[nodiscard]] std::vector<Blame> parts() const;
};

struct ContainerWaits : Waits {
  std::shared_ptr<const WaitParty> victim;
};

struct WaitReading {
  Instant end;
  Duration span{};
  std::vector<ContainerWaits> containers;
};

using WaitReadings = std::vector<std::shared_ptr<const WaitReading>>;

struct LostTimeReadings {
  std::vector<StallReading> stalls;
  WaitReadings waits;
  std::vector<Stall> long_waits;
  std::vector<ContainerDemand> demands;
};

inline constexpr Duration kWaitWindow = 1min;

struct WaitState {
  WaitReadings recent_waits;  // those that ended within the window, the oldest first
  std::string waits_unrecorded_because = "only `run` records waits";  // empty if waits are recorded
};

}  // namespace cpuwarden
