#include "agent/daemon/node/host_input.h"

#include <algorithm>
#include <functional>

#include "agent/io/clock.h"
#include "agent/io/log.h"
#include "agent/node/derive/audit_scope.h"
#include "agent/node/derive/derive.h"
#include "agent/node/derive/ownership.h"
#include "agent/sources/host/procfs.h"

namespace cpuwarden {
namespace {

constexpr Duration kPollInterval = 1s;
constexpr Duration kFreshSample = 10ms;  // an audit would otherwise take three in a row
// After a change of ownership, a correction may be waiting for the API's side of it.
constexpr Duration kOwnershipSettles = 10s;

// A copy of a node does not change, so waiting tells nothing, unless a live API is beside it.
bool is_replay(const SourceOptions& options) {
  return !options.is_resident && !options.connection &&
         !detect_cgroup_layout(options.paths.cgroupfs).value_or(CgroupLayout{}).live;
}

}  // namespace

HostInput::HostInput(const AgentOptions& options)
    : options_(options),
      is_replay_(is_replay(options)),
      bpf_status_(SourceStatus::absent(options.is_resident ? "turned off by --bpf off"
                                                           : "only `run` loads BPF")),
      reader_(options, is_replay_) {}

Snapshot HostInput::first_snapshot() const {
  Snapshot snapshot;
  snapshot.settings = options_.settings;
  snapshot.settings.replay = is_replay_;
  snapshot.sources[Source::kBpf] = bpf_status_;
  snapshot.host = read_host(options_.paths);
  return snapshot;
}

Status HostInput::start_bpf() {
  // Loading takes a while, so first learn which CPUs to stay off.
  Snapshot snapshot = first_snapshot();
  snapshot.now = read_clocks();
  reader_.read_without_objects(snapshot);
  derive(snapshot);
  avoid_pinned_cpus(snapshot);

  auto tracer =
      Tracer::start(reader_.cgroup_tree(), options_.bpf_slots, options_.stalls, options_.paths);
  bpf_status_ = tracer ? SourceStatus::ok() : SourceStatus::absent(tracer.error().message);
  if (!tracer) {
    return propagate(tracer);
  }
  tracer_ = std::move(*tracer);
  if (const std::string cause = tracer_->stalls().stalls_unrecorded_because;
      options_.stalls.is_on && !cause.empty()) {
    log::warn("stalls are not recorded", {{"cause", cause}});
  }
  return {};
}

void HostInput::begin_audit(Snapshot& snapshot) {
  if (!has_events()) {
    snapshot.depth = Depth::kFull;
    snapshot.is_routine = false;
  }
  reader_.begin_audit(snapshot);
  if (tracer_ && snapshot.has_all_pods) {
    // A container's last CPU time must be booked before the audit forgets its name.
    sample(snapshot, snapshot.now.monotonic);
  }
}

bool HostInput::read_next_part(Snapshot& snapshot) {
  if (reader_.read_next_part(snapshot)) {
    return true;
  }
  apply_captured_statuses(options_, snapshot.sources);
  have_pods_changed_ = have_pods_changed_ || snapshot.has_all_pods || !snapshot.reread_pods.empty();
  return false;
}

InputChanges HostInput::read_changes(bool ledger_changed, Snapshot& snapshot) {
  Rewritten rewritten =
      writers_ ? writers_->take_writes(reader_.cgroup_tree(), snapshot) : Rewritten{};
  NodeChanges changes = reader_.read_changes(take_events(snapshot.now.monotonic), snapshot);
  changes.pods.merge(rewritten.pods);
  const bool is_node_wide =
      changes.is_node_wide || ledger_changed || rewritten.everything || !rewritten.cpus.empty();
  // If a dead pod's CPU has a new owner, the agent must know that before it writes.
  if (is_node_wide ||
      std::ranges::any_of(changes.pods, std::bind_front(bears_on_ownership, std::cref(snapshot)))) {
    reader_.read_ledgers(snapshot);
    batch_from_ = snapshot.now.monotonic + kOwnershipSettles;
  }
  return {.pods = std::move(changes.pods),
          .is_node_wide = is_node_wide,
          .rewritten_cpus = rewritten.cpus};
}

void HostInput::follow_owners(const Snapshot& snapshot) {
  avoid_pinned_cpus(snapshot);
  if (tracer_) {
    tracer_->follow(reader_.cgroup_tree(), snapshot);
  }
  if (api() != nullptr && has_events() && snapshot.settings.waits() &&
      std::exchange(told_batch_from_, batch_from_) != batch_from_) {
    api()->batch_changes(batch_from_);
  }
}

void HostInput::follow_cgroups(const Snapshot& snapshot) {
  if (has_events() && !tracer_->is_time_to_read(snapshot.now.monotonic)) {
    tracer_->follow_cgroups(reader_.cgroup_tree(), snapshot.now.monotonic);
  } else {
    follow_owners(snapshot);
  }
}

void HostInput::read_intrusions(Snapshot& snapshot) {
  if (tracer_) {
    sample(snapshot, snapshot.now.monotonic);
    snapshot.intrusions = tracer_->intrusions();
    static_cast<StallState&>(snapshot) = tracer_->stalls();
    snapshot.unwatched = tracer_->unwatched(snapshot.cgroups);
  }
}

Status HostInput::start_writer_watch() {
  auto writers = WriterWatch::start(reader_.cgroup_tree().layout().v1);
  if (!writers) {
    return propagate(writers);
  }
  writers_ = std::move(*writers);
  return {};
}

Observation HostInput::observe(const Snapshot& snapshot, Instant now) {
  Observation observation = Tracer::without_bpf();
  observation.stalls.stalls_unrecorded_because = "bpf is absent: " + bpf_status_.detail;
  if (tracer_) {
    sample(snapshot, now);
    if (std::exchange(have_pods_changed_, false)) {
      tracer_->prune(snapshot);
    }
    observation = tracer_->observation(snapshot.topology.online);
  }
  for (const std::string_view program : WriterWatch::kPrograms) {
    observation.programs.emplace(program, writers_ != nullptr);
  }
  observation.bpf_wanted = options_.bpf != BpfMode::kOff;
  observation.events_lost += writers_ ? writers_->events_lost() : 0;
  return observation;
}

std::vector<int> HostInput::event_fds() {
  return {tracer_ ? tracer_->event_fd() : -1, writers_ ? writers_->event_fd() : -1,
          api() != nullptr ? api()->update_fd() : -1};
}

Instant HostInput::next_poll(Instant last) const {
  const Instant due = tracer_ ? tracer_->follow_due() : Instant::max();
  const bool expects_changes = !has_events() || reader_.cgroup_tree().awaits_a_pod();
  return expects_changes ? std::min(due, last + kPollInterval) : due;
}

void HostInput::sample(const Snapshot& snapshot, Instant now) {
  if (now - tracer_->sampled_at() >= kFreshSample) {
    tracer_->sample(snapshot, now);
  }
}

CgroupEvents HostInput::take_events(Instant now) {
  if (!tracer_) {
    return {.everything = true};
  }
  CgroupEvents events = tracer_->take_events(now);
  if (events.everything && tracer_->event_fd() >= 0) {
    log::warn("cgroup events were lost; scanning everything again");
  }
  return events;
}

void HostInput::avoid_pinned_cpus(const Snapshot& snapshot) {
  if (!reader_.cgroup_tree().layout().live || !snapshot.sources.ok(Source::kTopology)) {
    return;
  }
  const bool has_moved = affinity_.avoid(quiet_cpus(snapshot), snapshot.topology.online);
  if (std::exchange(has_unpinned_cpu_, has_moved) && !has_moved) {
    log::warn("every CPU that the agent may use is pinned or isolated; give it a shared one");
  }
}

}  // namespace cpuwarden
