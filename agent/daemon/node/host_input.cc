#include "agent/daemon/node/host_input.h"

#include <algorithm>
#include <ranges>

#include "agent/io/clock.h"
#include "agent/io/log.h"
#include "agent/node/derive/derive.h"
#include "agent/node/derive/ownership.h"
#include "agent/sources/cgroups/pod_cgroups.h"
#include "agent/sources/host/procfs.h"
#include "agent/sources/host/source.h"
#include "agent/sources/source_table.h"

namespace cpuwarden {
namespace {

constexpr Duration kPollInterval = 1s;
constexpr Duration kFreshSample = 10ms;  // an audit would otherwise take three in a row

}  // namespace

HostInput::HostInput(const AgentOptions& options)
    : options_(options),
      is_live_(detect_cgroup_layout(options.paths.cgroupfs).value_or(CgroupLayout{}).live),
      // A copy of a node does not change, so waiting tells nothing, unless a live API is beside it.
      is_replay_(!options.is_resident && !options.connection && !is_live_),
      bpf_status_(SourceStatus::absent(options.is_resident ? "turned off by --bpf off"
                                                           : "only `run` loads BPF")),
      read_machine_(make_stage_reader({Stage::kMachine}, options)),
      read_ledgers_(make_stage_reader({Stage::kLedgers}, options)),
      tree_(options.paths.cgroupfs),
      objects_(options, identify_host(options).name, is_replay_) {}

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
  make_stage_reader({Stage::kMachine, Stage::kPods, Stage::kLedgers}, options_)(snapshot);
  derive(snapshot);
  avoid_pinned_cpus(snapshot);

  auto tracer =
      Tracer::start(tree_, options_.bpf_slots, options_.stalls, options_.paths, options_.waits);
  bpf_status_ = tracer ? SourceStatus::ok() : SourceStatus::absent(tracer.error().message);
  if (!tracer) {
    return propagate(tracer);
  }
  tracer_ = std::move(*tracer);
  if (const std::string cause = tracer_->stalls().stalls_unrecorded_because;
      options_.stalls.is_on && !cause.empty()) {
    log::warn("stalls are not recorded", {{"cause", cause}});
  }
  if (const std::string cause = tracer_->waits().waits_unrecorded_because;
      options_.waits.is_on && !cause.empty()) {
    log::warn("waits are not recorded", {{"cause", cause}});
  }
  return {};
}

void HostInput::read_machine(Snapshot& snapshot) {
  std::set<std::string> changed_pods;  // the audit that follows reads them all
  objects_.read(snapshot, changed_pods);
  read_machine_(snapshot);
}

NodeChanges HostInput::read_changes(Snapshot& snapshot) {
  Rewritten rewritten = writers_ ? writers_->take_writes(tree_, snapshot) : Rewritten{};
  const CgroupEvents events = take_events(snapshot.now.monotonic);
  tree_.apply(events);
  NodeChanges changes{.pods = tree_.take_changed_pods(), .rewritten_cpus = rewritten.cpus};
  if (events.everything) {  // a pod may have lived between two scans, and an audit has seen it
    std::ranges::copy_if(snapshot.cgroups | std::views::keys,
                         std::inserter(changes.pods, changes.pods.end()),
                         [&](const std::string& uid) { return !tree_.pods().contains(uid); });
  }
  changes.pods.merge(rewritten.pods);
  read_pods(changes.pods, snapshot);
  changes.is_node_wide =
      objects_.read(snapshot, changes.pods) || rewritten.everything || !rewritten.cpus.empty();
  // Or a new pod's first stalls and waits would go by its UID, until the next audit.
  for (const std::string& uid : changes.pods) {
    if (const Pod* pod = find_in(snapshot.objects.pods, uid)) {
      snapshot.names.pods[uid] = pod->name;
    }
  }
  return changes;
}

void HostInput::read_pods(const std::set<std::string>& uids, Snapshot& snapshot) {
  reread_pod_cgroups(tree_, uids, snapshot.cgroups, snapshot.sources[Source::kCgroups]);
}

void HostInput::follow_owners(const Snapshot& snapshot) {
  avoid_pinned_cpus(snapshot);
  if (tracer_) {
    tracer_->follow(tree_, snapshot);
  }
}

void HostInput::forget_gone_containers(const Snapshot& snapshot) {
  if (tracer_) {
    sample(snapshot, read_clocks().monotonic);
    tracer_->prune(snapshot);
  }
}

void HostInput::read_intrusions(Snapshot& snapshot) {
  if (tracer_) {
    sample(snapshot, snapshot.now.monotonic);
    snapshot.intrusions = tracer_->intrusions();
    static_cast<StallState&>(snapshot) = tracer_->stalls();
    static_cast<WaitState&>(snapshot) = tracer_->waits();
    static_cast<AffinityState&>(snapshot) = tracer_->read_affinities(snapshot.now.monotonic);
    if (snapshot.numa_memory.size() > 1) {
      static_cast<NumaUseState&>(snapshot) = tracer_->read_numa_use(snapshot.now.monotonic);
    }
    snapshot.unwatched = tracer_->unwatched(snapshot.cgroups);
  }
}

Status HostInput::start_writer_watch() {
  auto writers = WriterWatch::start(tree_.layout().v1);
  if (!writers) {
    return propagate(writers);
  }
  writers_ = std::move(*writers);
  return {};
}

Observation HostInput::observe(const Snapshot& snapshot, Instant now) {
  Observation observation = Tracer::without_bpf();
  observation.stalls.stalls_unrecorded_because = "bpf is absent: " + bpf_status_.detail;
  observation.waits.waits_unrecorded_because = observation.stalls.stalls_unrecorded_because;
  if (tracer_) {
    sample(snapshot, now);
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
  const bool expects_changes = !has_events() || tree_.awaits_a_pod();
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
  if (!is_live_ || !snapshot.sources.ok(Source::kTopology)) {
    return;
  }
  const bool has_moved = affinity_.avoid(quiet_cpus(snapshot), snapshot.topology.online);
  if (std::exchange(has_unpinned_cpu_, has_moved) && !has_moved) {
    log::warn("every CPU that the agent may use is pinned or isolated; give it a shared one");
  }
}

}  // namespace cpuwarden
