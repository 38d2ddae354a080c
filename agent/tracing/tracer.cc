#include "agent/tracing/tracer.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/io/clock.h"
#include "agent/io/file.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {
namespace {

constexpr auto kPreemptors =
    std::to_array<UsedBy>({UsedBy::kPod, UsedBy::kHost, UsedBy::kKernel, UsedBy::kUnknown});
static_assert(kPreemptors.size() == CW_BY_COUNT);

// Shared containers stay on a newly assigned CPU until the kubelet's next reconcile.
bool has_settled(const std::string& uid, const Snapshot& snapshot) {
  const auto listed_at = value_in(snapshot.lifetimes.pods, uid).listed_at;
  return listed_at && snapshot.now.monotonic - *listed_at >= snapshot.effective_grace;
}

}  // namespace

Result<std::unique_ptr<Tracer>> Tracer::start(CgroupTree& tree, std::uint32_t slots,
                                              const StallOptions& stalls, const HostPaths& paths,
                                              const WaitOptions& waits) {
  tree.scan();
  if (!tree.layout().live) {
    return fail(
        "the cgroup folder is not this kernel's cgroup filesystem; check --path.rootfs "
        "and --path.cgroupfs");
  }
  BpfOptions options{
      .cpuset_is_v1 = tree.layout().v1,
      .slots = slots,
      .records_stalls = stalls.is_on,
      .splits_waits = waits.is_on,
      .wait_rows = waits.rows,
      .has_tickless_cpus =
          !read_cpu_list(paths.sysfs + "/devices/system/cpu/nohz_full").value_or(CpuSet{}).empty()};
  auto programs = BpfPrograms::load(options);
  const std::string first_error = programs ? "" : programs.error().message;
  for (bool* part :
       {&options.records_stalls, &options.splits_waits}) {  // a kernel may refuse only one
    if (!programs && std::exchange(*part, false)) {
      programs = BpfPrograms::load(options);
    }
  }
  if (!programs) {
    return propagate(programs);
  }
  if (const Status status = (*programs)->attach_cgroup_programs(); !status) {
    return propagate(status);
  }
  tree.scan();
  auto table = std::make_unique<SlotTable>(**programs);
  table->sync(tree, std::chrono::steady_clock::now());
  if (const Status status = (*programs)->attach_scheduler_program(); !status) {
    return propagate(status);
  }
  std::unique_ptr<Tracer> tracer(
      new Tracer(std::move(*programs), std::move(table), paths, std::chrono::steady_clock::now()));
  tracer->stalls_unrecorded_because_ = stalls.is_on ? first_error : "turned off by --stalls off";
  if (options.splits_waits) {
    tracer->waits_.emplace(*tracer->programs_, *tracer->slots_, tracer->sampled_at_);
    tracer->demands_.emplace(*tracer->programs_, *tracer->slots_, tracer->sampled_at_);
  } else if (waits.is_on) {
    tracer->waits_unrecorded_because_ = first_error;
  }
  if (options.records_stalls) {
    tracer->recorder_.emplace(*tracer->programs_, *tracer->slots_, tracer->flights_,
                              stalls.threshold);
  }
  return tracer;
}

Tracer::Tracer(std::unique_ptr<BpfPrograms> programs, std::unique_ptr<SlotTable> slots,
               const HostPaths& paths, Instant now)
    : programs_(std::move(programs)),
      slots_(std::move(slots)),
      meter_(*programs_, *slots_, now),
      intruders_(*programs_, *slots_, meter_),
      flights_(*programs_, *slots_, paths),
      affinities_(*programs_, *slots_),
      sampled_at_(now) {}

Observation Tracer::without_bpf() {
  Observation observation;
  for (const std::string& name : BpfPrograms::program_names()) {
    observation.programs[name] = false;
  }
  return observation;
}

CgroupEvents Tracer::take_events(Instant now) {
  CgroupEvents events;
  for (const cw_cgroup_event& event : programs_->take_events()) {
    events.events.push_back({event.cgroup, event.parent, event.is_removal != 0, event.name});
    slots_->mark_unconfirmed(event.cgroup, now);
  }
  const std::uint64_t lost = programs_->losses().events;
  events.everything = std::exchange(events_lost_, lost) != lost || event_fd() < 0;
  if (events.everything) {
    for (const CgroupKey key : programs_->account_keys()) {
      slots_->mark_unconfirmed(key, now);
    }
  }
  return events;
}

void Tracer::follow(CgroupTree& tree, const Snapshot& snapshot) {
  const Instant now = snapshot.now.monotonic;
  slots_->sync(tree, now);
  if (now - tables_read_at_ >= kReadInterval / 2) {  // early, which spares a wake-up
    read_tables(snapshot, now);
  }

  std::map<int, std::string> owners;
  for (const auto& [cpu, holder] : snapshot.ownership.cpus) {
    if (holder.pool == Pool::kExclusive || holder.pool == Pool::kConflict) {
      owners[cpu] = holder.pod_uid;
    }
  }
  const bool needs_slots =
      2 * slots_->used() > programs_->slots() && now - sampled_at_ >= kReadInterval;
  const bool is_demand_due = demands_ && now - sampled_at_ >= DemandRecorder::kReadWithin;
  if (owners != owners_ || needs_slots || is_demand_due || now >= minute_ends_at_) {
    sample(snapshot, now);
    owners_ = std::move(owners);
  }
  for (int cpu = 0; cpu < std::ssize(programs_->banks()); ++cpu) {
    const std::string* uid = find_in(owners_, cpu);
    const bool watched = uid != nullptr && has_settled(*uid, snapshot);
    intruders_.watch(cpu, watched ? slots_->slot_of_pod(*uid) : 0, now);
  }
  if (recorder_) {
    recorder_->follow(owners_, snapshot);
  }
}

void Tracer::read_tables(const Snapshot& snapshot, Instant now) {
  tables_read_at_ = now;
  intruders_.read(now);
  flights_.read_long_waits(snapshot, read_clocks());
  if (recorder_) {
    recorder_->read(snapshot);
    ticks_.read(programs_->banks(), now);
  }
}

void Tracer::sample(const Snapshot& snapshot, Instant now) {
  sampled_at_ = now;
  const WallTime wall = read_clocks().wall;
  minute_ends_at_ = now + (std::chrono::floor<std::chrono::minutes>(wall) + 1min - wall);
  std::map<std::uint32_t, RunTime> by_slot;  // of the slots that have no series yet
  const auto time_of = [&](std::uint32_t slot) -> RunTime& {
    RunTime* series = containers_.series_of(slot, slots_->account_of(slot), snapshot.names);
    return series != nullptr ? *series : by_slot[slot];
  };
  if (demands_) {
    demands_->close_periods(now);
  }
  const std::vector<CpuMeter::Spent> all_spent = meter_.read(now);
  if (recorder_) {
    recorder_->count_sibling_time(all_spent, snapshot);
  }
  for (const CpuMeter::Spent& spent : all_spent) {
    const Account& account = slots_->account_of(spent.slot);
    UsedBy by = slots_->user_of(spent.slot);
    if (by == UsedBy::kPod) {
      RunTime& time = time_of(spent.slot);
      time.by_numa_node[value_in(snapshot.topology.cpus, spent.cpu).numa_node] += spent.run;
      time.delay += spent.delay;
      const std::string* owner = find_in(owners_, spent.cpu);
      by = owner != nullptr && *owner == account.pod_uid ? UsedBy::kOwner : by;
    } else if (!account.unit.empty()) {
      units_[account.unit] += spent.run;
    }
    cpus_[spent.cpu].time.at(std::to_underlying(by)) += spent.run;
  }
  if (waits_ && demands_) {
    for (const auto& [slot, causes] : waits_->read(all_spent, snapshot, now)) {
      time_of(slot) += {.waits = causes};
    }
    demands_->read(meter_, *waits_->recent().back(), waits_->counter(), snapshot, wall);
  }
  for (const auto& [slot, time] : by_slot) {
    const Account& account = slots_->account_of(slot);
    if (snapshot.cgroups.contains(account.pod_uid)) {
      // Or the last slices of a deleted pod would bring its series back.
      containers_.add(account, time, snapshot.names, now);
    }
  }
  read_tables(snapshot, now);
  const std::vector<std::uint32_t> freed = slots_->release_expired(now);
  for (const std::uint32_t slot : freed) {
    containers_.forget(slot);
    if (demands_) {
      demands_->forget(slot);
    }
  }
  if (!freed.empty()) {
    std::erase_if(units_, [&](const auto& unit) { return !slots_->has({.unit = unit.first}); });
  }
}

void Tracer::prune(const Snapshot& snapshot) {
  containers_.prune(snapshot.cgroups, snapshot.names, snapshot.now.monotonic);
}

std::vector<Intrusion> Tracer::intrusions() const { return intruders_.recent(sampled_at_); }

StallState Tracer::stalls() const {
  StallState state = recorder_
                         ? recorder_->recent()
                         : StallState{.stalls_unrecorded_because = stalls_unrecorded_because_};
  state.tick_blockers = ticks_.blockers();
  return state;
}

WaitState Tracer::waits() const {
  return waits_ ? WaitState{waits_->recent(), ""} : WaitState{{}, waits_unrecorded_because_};
}

void Tracer::restore_stalls(std::vector<PodStalls> totals, std::vector<Stall> stalls) {
  if (recorder_) {
    recorder_->restore(std::move(totals), std::move(stalls));
  }
}

LostTimeReadings Tracer::take_readings() {
  return {recorder_ ? recorder_->take_readings() : std::vector<StallReading>(),
          waits_ ? waits_->take_readings() : WaitReadings(), flights_.take_long_waits(),
          demands_ ? demands_->take_readings() : std::vector<ContainerDemand>()};
}

CpuSet Tracer::unwatched(const PodCgroups& cgroups) const {
  CpuSet cpus;
  for (const auto& [cpu, uid] : owners_) {
    if (cgroups.contains(uid) && slots_->slot_of_pod(uid) == 0) {
      cpus.add(cpu);
    }
  }
  return cpus;
}

Observation Tracer::observation(const CpuSet& online) const {
  const cw_losses losses = programs_->losses();
  Observation observation{.usage = {.containers = containers_.totals(), .units = units_},
                          .programs = programs_->attached(),
                          .events_lost = losses.events,
                          .cgroups_overflowed = losses.cgroups + slots_->overflows(),
                          .slots_used = slots_->used() + CW_SLOT_FIRST_FREE,
                          .slots = programs_->slots(),
                          .stalls = {.stalls_unrecorded_because = stalls_unrecorded_because_}};
  if (recorder_) {
    recorder_->describe(observation);
  }
  observation.waits = waits();
  observation.wait_totals = waits_ ? waits_->counter().totals() : WaitTotals{};
  for (const int cpu : online) {
    if (cpu >= std::ssize(programs_->banks())) {
      break;
    }
    CpuUsage& usage = observation.usage.cpus[cpu] = value_in(cpus_, cpu);
    for (std::size_t by = 0; owners_.contains(cpu) && by < kPreemptors.size(); ++by) {
      usage.preemptions[kPreemptors.at(by)] =
          __atomic_load_n(&programs_->banks()[cpu].preemptions[by], __ATOMIC_RELAXED);
    }
  }
  return observation;
}

}  // namespace cpuwarden
