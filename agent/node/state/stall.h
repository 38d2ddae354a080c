#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/base/cpu_set.h"
#include "agent/base/names.h"
#include "agent/base/time.h"
#include "agent/node/state/intrusion.h"

namespace cpuwarden {

// A stall is time in which the owner of an exclusive CPU wanted it and did not have it.

enum class Cause : std::uint8_t { kTask, kIrq, kSoftirq, kIpi, kTimer, kNmi, kThrottle };

inline constexpr auto kCauseNames =
    std::to_array<std::string_view>({"task", "irq", "softirq", "ipi", "timer", "nmi", "throttle"});

inline std::string_view name_of(Cause cause) { return kCauseNames.at(std::to_underlying(cause)); }

inline constexpr std::string_view kRealtimeThrottling = "rt_throttling";

// After the name of one task, where the culprit is many that share an origin.
inline constexpr std::string_view kAndOthers = " and others";

// What had the CPU.
struct Culprit {
  Cause cause = Cause::kTask;
  std::string name;              // of the process, device, softirq or IPI
  UsedBy by = UsedBy::kUnknown;  // for a task, and for an IPI's sender
  std::string origin;            // the tasks' pod as NAMESPACE/NAME, or their unit
  std::string sender;
  std::string function;  // of a kworker
  std::optional<int> irq;

  // "backup (backup.service)", "IRQ 24 (eth0-rx-0)".
  [[nodiscard]] std::string str() const;
  auto operator<=>(const Culprit&) const = default;
};

struct Stall {
  WallTime time;  // the stall's start
  Duration length{};
  int cpu = 0;
  PodName pod;
  std::string container;
  Culprit culprit;  // of the stall's largest part
  bool is_ongoing = false;
};

struct CulpritTime {
  Culprit culprit;
  CpuSet cpus;
  Duration total{};
  std::uint64_t stalls = 0;  // in which the culprit had a part
  bool is_allowed = false;   // the CPU's ledger lets its pod run there
};

// Sums stop here, so that none overflows, whatever a file or an agent says.
inline constexpr Duration kLongestTotal = 24h * 365 * 50;

// Adds to the same culprit's entry, or makes one.
void add_time(const CulpritTime& time, std::vector<CulpritTime>& totals);
// Sorts the culprits by time, and drops all but the first `count`.
void keep_largest(std::size_t count, std::vector<CulpritTime>& totals);

struct CauseTotal {
  Duration time{};
  std::uint64_t stalls = 0;
};

using CauseTotals = std::array<CauseTotal, kCauseNames.size()>;

// The upper bounds of the histogram's buckets. The last bucket has none.
inline constexpr auto kStallBounds =
    std::to_array<Duration>({Duration(10'000), Duration(50'000), Duration(100'000),
                             Duration(500'000), 1ms, 5ms, 10ms, 100ms, 1s});

using StallBuckets = std::array<std::uint64_t, kStallBounds.size() + 1>;

// What the owner of one CPU has lost since the last reading.
struct StallReading {
  int cpu = 0;
  std::string pod_uid;
  PodName pod;
  Duration span{};
  CauseTotals causes{};
  StallBuckets buckets{};
  std::vector<CulpritTime> culprits;
  std::vector<Stall> stalls;  // the stalls over the threshold
  std::uint64_t dropped = 0;  // further long stalls, for which the kernel program had no room
  std::uint64_t missed = 0;   // interrupts that the recorder did not see
  std::optional<Stall> ongoing;
  Duration unbooked{};  // the part of `ongoing` that is not yet in `culprits`

  [[nodiscard]] Duration total() const;
  [[nodiscard]] bool is_allowed(const Culprit& culprit) const;
};

inline constexpr Duration kStallWindow = 1min;
// Longer than the window, so that a burst that comes once a minute keeps its finding open.
inline constexpr Duration kWorstStallWindow = 5min;

// One exclusive CPU, lately.
struct RecentStalls {
  std::string pod_uid;
  Duration recorded{};                // for how much of the window
  std::vector<CulpritTime> culprits;  // in the window, the largest first
  Duration taken_by_tasks{};          // in the window, by all other tasks together
  std::optional<Stall> worst;
};

struct StallState {
  std::map<int, RecentStalls> stalls;
  std::string stalls_unrecorded_because =
      "only `run` records stalls";  // empty if stalls are recorded
};

}  // namespace cpuwarden
