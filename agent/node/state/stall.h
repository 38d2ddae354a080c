#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "agent/base/cpu_set.h"
#include "agent/base/names.h"
#include "agent/base/time.h"
#include "agent/base/time_range.h"
#include "agent/node/state/intrusion.h"

namespace cpuwarden {

// A stall is time in which the owner of an exclusive CPU wanted it and did not have it.

enum class Cause : std::uint8_t {
  kTask,
  kIrq,
  kSoftirq,
  kIpi,
  kTimer,
  kNmi,
  kThrottle,
  kOwnMemory
};

inline constexpr auto kCauseNames = std::to_array<std::string_view>(
    {"task", "irq", "softirq", "ipi", "timer", "nmi", "throttle", "memory"});

inline std::string_view name_of(Cause cause) { return kCauseNames.at(std::to_underlying(cause)); }

inline constexpr std::string_view kRealtimeThrottling = "rt_throttling";
inline constexpr std::string_view kLimitAbovePod = "parent_limit";  // only of a long wait
inline constexpr std::string_view kPageFaults = "page_faults";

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
  bool is_allowed = false;  // the CPU's ledger lets its pod run there
  bool is_realtime = false;

  // Stands for the tasks that are too small for an entry of their own.
  static Culprit small_tasks() { return {.name = "many small tasks"}; }
  // A task that had no business on the CPU.
  [[nodiscard]] bool is_intruder() const {
    return cause == Cause::kTask && by != UsedBy::kIdle && !is_allowed;
  }
  // Page faults are sampled, and the owner runs between them.
  [[nodiscard]] bool is_estimate() const {
    return cause == Cause::kOwnMemory && name == kPageFaults;
  }
  // "backup (backup.service)", "IRQ 24 (eth0-rx-0)".
  [[nodiscard]] std::string str() const;
  auto operator<=>(const Culprit&) const = default;
};

struct StallPart {
  Culprit culprit;
  Duration length{};
  std::optional<int> pid;
};

// Also a long wait on a shared CPU.
struct Stall {
  WallTime time;  // the stall's start
  Duration length{};
  int cpu = 0;
  PodName pod;
  std::string container;
  Culprit culprit;  // of the stall's largest part
  bool is_ongoing = false;
  std::string pod_uid;

  // From the flight recorder, which in a storm has room only for the longest.
  std::optional<int> pid;  // the culprit's process
  std::string thread;      // the victim's
  std::optional<int> tid;
  std::vector<StallPart> parts;
  std::vector<std::string> stack;  // the culprit's kernel functions, the innermost first

  [[nodiscard]] TimeRange range() const { return {time, time + length}; }
};

struct CulpritTime {
  Culprit culprit;
  CpuSet cpus;
  Duration total{};
  std::uint64_t stalls = 0;                // in which the culprit had a part
  std::optional<Duration> on_busiest_cpu;  // unset for an even spread

  // "backup on CPU 2: 9.6s in 40 stalls".
  [[nodiscard]] std::string str() const;
  [[nodiscard]] Duration most_on_a_cpu() const {
    return on_busiest_cpu.value_or(total / std::max(1, cpus.size()));
  }
};

// Sums stop here, so that none overflows, whatever a file or an agent says.
inline constexpr Duration kLongestTotal = 24h * 365 * 50;

// Adds to the same culprit's entry, or makes one.
void add_time(const CulpritTime& time, std::vector<CulpritTime>& totals);
// Several culprits' times of one span, as those of one.
CulpritTime sum_as(const Culprit& culprit, std::span<const CulpritTime> times);
// Sorts the culprits by time, and drops all but the first `count`. The time of the tasks among
// those goes to one more entry.
void keep_largest(std::size_t count, std::vector<CulpritTime>& totals);

// All the stalls of one pod, however short, in a span of time.
struct PodStalls {
  TimeRange range;
  PodName pod;
  CpuSet cpus;
  Duration recorded{};  // summed over the pod's CPUs, as are the times below
  Duration stalled{};
  Duration stolen{};          // by the hypervisor, which no tracepoint shows
  Duration queued{};          // its pinned threads waited for each other, which is no stall
  std::uint64_t dropped = 0;  // stalls over the threshold that have no record
  std::vector<CulpritTime> culprits;
  std::string pod_uid;
  std::optional<Duration> budget;

  // The other's CPUs, or its time, must not be among this one's.
  PodStalls& operator+=(const PodStalls& other);
};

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
  Duration faulted{};   // the part of the cause `memory` that is in no stall
  WallTime end;
  std::optional<Duration> budget;

  [[nodiscard]] Duration total() const;
};

inline constexpr Duration kStallWindow = 1min;
// Longer than the window, so that a burst that comes once a minute keeps its finding open.
inline constexpr Duration kWorstStallWindow = 5min;

// One exclusive CPU, lately.
struct RecentStalls {
  std::string pod_uid;
  Duration recorded{};                // for how much of the window
  std::vector<CulpritTime> culprits;  // in the window, the largest first
  std::vector<Stall> longest;         // of each culprit in the longer window, the longest first
};

struct StallState {
  std::map<int, RecentStalls> stalls;
  std::string stalls_unrecorded_because =
      "only `run` records stalls";           // empty if stalls are recorded
  std::map<int, std::string> tick_blockers;  // by CPU, what keeps a tickless one ticking
};

}  // namespace cpuwarden
