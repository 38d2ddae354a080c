#pragma once

#include <memory>
#include <optional>

#include "agent/report/numa_use.h"
#include "agent/report/report.h"
#include "agent/tracing/affinity_reader.h"
#include "agent/tracing/cpu_meter.h"
#include "agent/tracing/intruder_log.h"
#include "agent/tracing/stalls/stall_recorder.h"
#include "agent/tracing/stalls/tick_watch.h"
#include "agent/tracing/tracing_options.h"
#include "agent/tracing/waits/demand_recorder.h"
#include "agent/tracing/waits/wait_recorder.h"

namespace cpuwarden {

struct Snapshot;

// Turns the kernel programs' output into cgroup events, CPU time by owner, intrusions, stalls,
// waits and demand.
class Tracer {
 public:
  // The kernel programs reuse a table after one period, so each must be read before then.
  static constexpr Duration kReadInterval = 8s;
  static_assert(kReadInterval < Duration(1LL << CW_PERIOD_SHIFT));

  // Attaches, then scans `tree`, so that no cgroup falls between the two.
  static Result<std::unique_ptr<Tracer>> start(CgroupTree& tree, std::uint32_t slots,
                                               const StallOptions& stalls = {},
                                               const HostPaths& paths = HostPaths::under("/"),
                                               const WaitOptions& waits = {});
  // What to publish without BPF.
  static Observation without_bpf();

  [[nodiscard]] int event_fd() const { return programs_->event_fd(); }
  CgroupEvents take_events(Instant now);

  // Books the CPU time so far to the old owners, and then takes over the new cgroups and owners.
  // Call it again by follow_due().
  void follow(CgroupTree& tree, const Snapshot& snapshot);
  // Books the CPU time so far. No time is lost between two calls, but only this frees slots.
  void sample(const Snapshot& snapshot, Instant now);
  // Drops the series of the containers that are gone.
  void prune(const Snapshot& snapshot);

  [[nodiscard]] Instant follow_due() const {
    return std::min(tables_read_at_ + kReadInterval, minute_ends_at_);
  }
  [[nodiscard]] Instant sampled_at() const { return sampled_at_; }
  [[nodiscard]] std::vector<Intrusion> intrusions() const;
  [[nodiscard]] StallState stalls() const;
  [[nodiscard]] WaitState waits() const;
  const AffinityState& read_affinities(Instant now) { return affinities_.read(now); }
  NumaUseState read_numa_use(Instant now) { return numa_use_.read(containers_.totals(), now); }
  // The readings made since the last call.
  LostTimeReadings take_readings();
  // Before the first follow(): what an earlier agent recorded in its last minutes.
  void restore_stalls(std::vector<PodStalls> totals, std::vector<Stall> stalls);
  // After follow(): the exclusive CPUs whose owner has a cgroup and no slot.
  [[nodiscard]] CpuSet unwatched(const PodCgroups& cgroups) const;
  [[nodiscard]] Observation observation(const CpuSet& online) const;

 private:
  Tracer(std::unique_ptr<BpfPrograms> programs, std::unique_ptr<SlotTable> slots,
         const HostPaths& paths, Instant now);
  void read_tables(const Snapshot& snapshot, Instant now);

  std::unique_ptr<BpfPrograms> programs_;
  std::unique_ptr<SlotTable> slots_;
  CpuMeter meter_;
  IntruderLog intruders_;
  FlightRecorder flights_;
  AffinityReader affinities_;
  TickWatch ticks_;
  std::optional<StallRecorder> recorder_;
  std::string stalls_unrecorded_because_;
  std::optional<WaitRecorder> waits_;
  std::optional<DemandRecorder> demands_;  // only with the waits
  std::string waits_unrecorded_because_ = "turned off by --waits off";
  ContainerTotals containers_;
  RecentNumaUse numa_use_;
  std::map<int, CpuUsage> cpus_;
  std::map<std::string, Duration> units_;
  std::map<int, std::string> owners_;
  Instant sampled_at_;
  Instant tables_read_at_;
  Instant minute_ends_at_;  // a sample then lets the history's totals follow the clock
  std::uint64_t events_lost_ = 0;
};

}  // namespace cpuwarden
