#include "agent/tracing/stalls/stall_recorder.h"

#include <algorithm>
#include <set>

#include "agent/io/clock.h"
#include "agent/io/log.h"
#include "agent/node/derive/stalls/budget.h"

namespace cpuwarden {
namespace {

// Attaching interrupts every CPU, so a pod that is only replaced does not repeat it.
constexpr Duration kStayAttached = 1min;

// An unchanged mark is not written, since that would take the line from the pinned CPU's cache.
void mark_kata(cw_stall_watch& watch, const PodCgroup* pod) {
  if (const __u32 is_kata = pod != nullptr && pod->kata ? 1 : 0; watch.is_kata != is_kata) {
    __atomic_store_n(&watch.is_kata, is_kata, __ATOMIC_RELAXED);
  }
}

}  // namespace

void StallRecorder::attach_while_needed(bool has_owners, Instant now) {
  StallPrograms& programs = *programs_.stall_programs();
  last_needed_ = has_owners ? now : last_needed_;
  if (!has_owners && now - last_needed_ >= kStayAttached) {
    programs.detach();
  } else if (has_owners && !programs.is_attached() && failure_.empty()) {
    if (const Status attached = programs.attach(); !attached) {
      failure_ = attached.error().message;
      log::warn("stalls are not recorded", {{"cause", failure_}});
    }
  }
}

void StallRecorder::follow(const std::map<int, std::string>& owners, const Snapshot& snapshot) {
  attach_while_needed(!owners.empty(), snapshot.now.monotonic);
  bool has_lost_a_cpu = false;
  for (int cpu = 0; cpu < std::ssize(programs_.banks()); ++cpu) {
    const std::string uid = value_in(owners, cpu);
    // The agent's start changes nothing for a pod that held its CPUs before.
    const std::uint32_t watched_owner = value_in(snapshot.lifetimes.pods, uid).listed_before_start
                                            ? slots_.slot_of_pod(uid)
                                            : programs_.banks()[cpu].owner;
    const std::uint32_t owner = failure_.empty() ? watched_owner : 0;
    if (owner == 0 && !cpus_.contains(cpu)) {
      continue;
    }
    cw_recorder& recorder = programs_.banks()[cpu].recorder;
    mark_kata(recorder.watch, find_in(snapshot.cgroups, uid));
    // A stall over the budget must have a record, however low the budget is.
    const auto threshold = static_cast<__u64>(
        std::min(threshold_, stall_budget(snapshot, uid).value_or(threshold_)).count());
    const bool is_new = recorder.watch.owner != owner;
    if (is_new) {
      __atomic_store_n(&recorder.watch.owner, 0, __ATOMIC_RELEASE);
      has_lost_a_cpu = cpus_.erase(cpu) > 0 || has_lost_a_cpu;
    }
    if (is_new && owner != 0) {
      const Instant now = read_clocks().monotonic;
      cpus_
          .emplace(cpu,
                   WatchedCpu{.pod_uid = uid, .reader = RecorderReader(recorder), .read_at = now})
          .first->second.window.restore(cpu, uid, earlier_totals_, earlier_stalls_, snapshot.now);
      recorder.demand = {};
      __atomic_store_n(&recorder.watch.since_ns, now.time_since_epoch().count(), __ATOMIC_RELAXED);
    }
    if (recorder.watch.threshold_ns != threshold || is_new) {
      __atomic_store_n(&recorder.watch.threshold_ns, threshold, __ATOMIC_RELAXED);
      __atomic_store_n(&recorder.watch.owner, owner, __ATOMIC_RELEASE);
    }
    // The names are kept, since the last reading may come after the pod has gone.
    if (WatchedCpu* watched = find_in(cpus_, cpu)) {
      has_lost_a_cpu =
          std::exchange(watched->pod, snapshot.names.pod(uid)) != watched->pod || has_lost_a_cpu;
      watched->container = value_in(snapshot.ownership.cpus, cpu).container;
    }
  }
  if (!earlier_totals_.empty() &&
      snapshot.now.wall - earlier_totals_.back().range.until > kWorstStallWindow) {
    restore({}, {});
  }
  if (has_lost_a_cpu) {
    counter_.keep_pods([&](const PodName& pod) {
      return std::ranges::any_of(cpus_, [&](const auto& cpu) { return cpu.second.pod == pod; });
    });
  }
}

StallReading StallRecorder::name(int cpu, const WatchedCpu& watched, const RecorderGrowth& growth,
                                 const Snapshot& snapshot, Now now) {
  StallReading reading{
      .cpu = cpu,
      .pod_uid = watched.pod_uid,
      .pod = watched.pod,
      .span = now.monotonic - watched.read_at,
      .dropped = growth.totals.long_stalls -
                 std::min<std::uint64_t>(growth.totals.long_stalls, growth.stalls.size()),
      .missed = growth.totals.missed_events,
      .unbooked = growth.unbooked,
      .faulted = Duration(growth.totals.fault_ns),
      .end = now.wall,
      .budget = stall_budget(snapshot, watched.pod_uid)};
  for (std::size_t cause = 0; cause < reading.causes.size(); ++cause) {
    reading.causes.at(cause) = {Duration(growth.totals.time_ns[cause]),
                                growth.totals.stalls[cause]};
  }
  std::ranges::copy(growth.totals.buckets, reading.buckets.begin());
  const auto culprit_of = [&](const cw_culprit& raw) {
    Culprit culprit = flights_.names().name(raw, watched.pod_uid, snapshot.names);
    culprit.is_allowed =
        raw.cause == CW_CAUSE_TASK &&
        snapshot.claims.lets_in(cpu, watched.pod_uid, slots_.account_of(raw.slot).pod_uid);
    return culprit;
  };
  Duration unnamed_tasks = reading.causes.at(CW_CAUSE_TASK).time;
  for (const cw_culprit_row& row : growth.culprits) {
    add_time({culprit_of(row.culprit), {cpu}, Duration(row.total_ns), row.stalls},
             reading.culprits);
    unnamed_tasks -= Duration(row.culprit.cause == CW_CAUSE_TASK ? row.total_ns : 0);
  }
  const Culprit faults{.cause = Cause::kOwnMemory, .name = std::string(kPageFaults)};
  reading.causes.at(CW_CAUSE_MEMORY).time += reading.faulted;
  for (const CulpritTime& time : {CulpritTime{Culprit::small_tasks(), {cpu}, unnamed_tasks},
                                  {faults, {cpu}, reading.faulted, growth.bursts.size()}}) {
    if (time.total > 0s) {
      reading.culprits.push_back(time);
    }
  }
  keep_largest(reading.culprits.size(), reading.culprits);

  const auto stall_at = [&](std::uint64_t start_ns, std::uint64_t length_ns, Culprit culprit) {
    return Stall{.time = now.wall - (now.monotonic - from_kernel_time(start_ns)),
                 .length = Duration(length_ns),
                 .cpu = cpu,
                 .pod = watched.pod,
                 .container = watched.container,
                 .culprit = std::move(culprit),
                 .pod_uid = watched.pod_uid};
  };
  const auto named = [&](const cw_stall& raw) {
    Stall stall = stall_at(raw.start_ns, raw.length_ns, culprit_of(raw.culprit));
    stall.pid = known_pid(raw.culprit.pid);
    flights_.describe(stall, raw.start_ns, watched.reader.last_flight(), snapshot.names);
    return stall;
  };
  std::ranges::transform(growth.stalls, std::back_inserter(reading.stalls), named);
  for (const cw_fault_burst& burst : growth.bursts) {
    Stall& stall = reading.stalls.emplace_back(
        stall_at(burst.start_ns, burst.end_ns - burst.start_ns, faults));
    stall.thread = name_in_comm(burst.thread.comm);
    stall.tid = known_pid(burst.thread.pid);
    stall.parts = {{faults, stall.length}};
  }
  if (growth.ongoing) {
    reading.ongoing = named(*growth.ongoing);
    reading.ongoing->is_ongoing = true;
  }
  return reading;
}

void StallRecorder::read(const Snapshot& snapshot) {
  const Now now = read_clocks();
  std::vector<StallReading> readings;
  for (auto& [cpu, watched] : cpus_) {
    if (const auto growth = watched.reader.read(now.monotonic)) {
      watched.window.add(readings.emplace_back(name(cpu, watched, *growth, snapshot, now)),
                         now.monotonic);
      watched.read_at = now.monotonic;
    }
  }
  counter_.add(readings, now.monotonic);
  std::ranges::move(readings, std::back_inserter(readings_));
}

void StallRecorder::count_sibling_time(const std::vector<CpuMeter::Spent>& spent,
                                       const Snapshot& snapshot) {
  const auto core_of = [&](int cpu) { return value_in(snapshot.topology.cpus, cpu).core; };
  std::map<int, std::map<std::string_view, const PodName*>> owners_by_core;
  for (const auto& [cpu, watched] : cpus_) {
    owners_by_core[core_of(cpu)][watched.pod_uid] = &watched.pod;
  }
  for (const CpuMeter::Spent& one : spent) {
    const auto* owners = find_in(owners_by_core, core_of(one.cpu));
    if (owners == nullptr || one.slot == CW_SLOT_IDLE || one.slot == CW_SLOT_UNKNOWN) {
      continue;
    }
    const WatchedCpu* watched = find_in(cpus_, one.cpu);
    for (const auto& [uid, pod] : *owners) {
      // On the pod's own CPU, others are intruders.
      if (uid != slots_.account_of(one.slot).pod_uid &&
          (watched == nullptr || watched->pod_uid != uid)) {
        counter_.add_sibling_time(*pod, one.run);
      }
    }
  }
}

StallState StallRecorder::recent() const {
  StallState state{.stalls_unrecorded_because = failure_};
  for (const auto& [cpu, watched] : cpus_) {
    state.stalls[cpu] = watched.window.recent();
  }
  return state;
}

void StallRecorder::describe(Observation& observation) const {
  CpuSet watched;
  for (const auto& [cpu, state] : cpus_) {
    watched.add(cpu);
  }
  observation.stalls = recent();
  observation.stall_totals = counter_.totals(watched);
  observation.unseen_causes = programs_.stall_programs()->unseen();
}

}  // namespace cpuwarden
