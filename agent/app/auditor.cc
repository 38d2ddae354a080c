#include "agent/app/auditor.h"

#include "agent/app/commands.h"
#include "agent/app/log.h"
#include "agent/kubelet/cpu_checkpoint.h"

namespace cpuwarden {
namespace {

bool checks_a_copy(const Options& options) {
  return options.command != Command::kRun &&
         !detect_cgroup_layout(options.paths.cgroupfs).value_or(CgroupLayout{}).live;
}

Snapshot blank_snapshot(const Options& options) {
  const bool resident = options.command == Command::kRun;
  Snapshot snapshot{.settings = options.settings};
  // Beside a live API, even a copy is worth waiting on, and a repair must be.
  snapshot.settings.replay = checks_a_copy(options) && !options.connection;
  snapshot.sources[Source::kBpf] =
      SourceStatus::absent(resident ? "turned off by --bpf off" : "only `run` loads BPF");
  return snapshot;
}

void recall_captured_sources(const Options& options, Sources& sources) {
  for (const auto& [source, status] : options.captured_sources) {
    if (!sources.failed(source)) {
      sources[source] = status;
    }
  }
}

}  // namespace

Auditor::Auditor(const Options& options)
    : options_(options),
      snapshot_(blank_snapshot(options)),
      reader_(options, snapshot_.settings.replay),
      detail_reader_(options.paths),
      judge_(options, reader_.api(),
             [paths = options.paths] { return read_cpu_checkpoint(paths, read_clocks().wall); }) {}

Status Auditor::start_bpf() {
  // Loading takes a while, so first learn which CPUs to stay off.
  snapshot_.now = read_clocks();
  reader_.read_everything(snapshot_);
  derive(snapshot_);
  step_aside();

  auto observer = Observer::start(reader_.cgroup_tree(), options_.bpf_slots);
  if (!observer) {
    snapshot_.sources[Source::kBpf] = SourceStatus::absent(observer.error().message);
    return pass_on(observer);
  }
  observer_ = std::move(*observer);
  snapshot_.sources[Source::kBpf] = SourceStatus::ok();
  return {};
}

Status Auditor::start_writer_watch() {
  auto writers = WriterWatch::start(reader_.cgroup_tree().layout().v1);
  if (!writers) {
    return pass_on(writers);
  }
  writers_ = std::move(*writers);
  return {};
}

Audit Auditor::audit(Now now, Depth depth) {
  snapshot_.now = now;
  judge_.catch_up(now);
  const Hints hints = take_hints();  // a full read answers them all
  const Rewritten rewritten = take_writes();
  snapshot_.depth = hints.empty() && !rewritten.cgroups ? depth : Depth::kFull;
  reader_.read_everything(snapshot_);
  recall_captured_sources(options_, snapshot_.sources);
  derive(snapshot_);
  step_aside();
  detail_reader_.read(reader_.cgroup_tree().layout(), snapshot_);
  judge_.sweep_epp(rewritten.cpus, snapshot_);
  if (observer_) {
    observer_->follow(reader_.cgroup_tree(), snapshot_);
    observer_->sample(snapshot_, now.monotonic);
    observer_->tidy(snapshot_);
    snapshot_.intrusions = observer_->intrusions();
    snapshot_.unwatched = observer_->unwatched(snapshot_.cgroups);
  }

  recall_captured_sources(options_, snapshot_.sources);  // those that were read since
  return judge_.conclude(snapshot_);
}

bool Auditor::react(Now now, bool ledger_changed) {
  snapshot_.now = now;
  const bool has_news = judge_.catch_up(now);
  const Rewritten rewritten = take_writes();
  const bool changed =
      reader_.read_changes(take_hints(), ledger_changed || !rewritten.cpus.empty(), snapshot_);
  if (changed) {
    judge_.respond(rewritten.cpus, snapshot_);
    step_aside();
  }
  if (observer_) {
    observer_->follow(reader_.cgroup_tree(), snapshot_);
  }
  return has_news || changed || rewritten.cgroups;
}

Observation Auditor::observe(Now now) {
  Observation observation = Observer::nothing();
  if (observer_) {
    observer_->sample(snapshot_, now.monotonic);
    observation = observer_->observation(snapshot_.topology.online);
  }
  for (const std::string_view program : WriterWatch::kPrograms) {
    observation.programs.emplace(program, writers_ != nullptr);
  }
  observation.bpf_wanted = options_.bpf != BpfMode::kOff;
  observation.events_lost += writers_ ? writers_->events_lost() : 0;
  return observation;
}

std::vector<int> Auditor::event_fds() {
  return {observer_ ? observer_->event_fd() : -1, writers_ ? writers_->event_fd() : -1,
          api() != nullptr ? api()->news_fd() : -1};
}

// The kernel announces a cgroup just before it can be listed, so every hint is used twice.
Hints Auditor::take_hints() {
  if (!observer_) {
    return {.everything = true};
  }
  Hints hints = observer_->take_hints(snapshot_.now.monotonic);
  if (hints.everything && observer_->event_fd() >= 0) {
    log::warn("cgroup events were lost; scanning everything again");
  }
  hints.folders.merge(std::exchange(hinted_last_time_, hints.folders));
  return hints;
}

Rewritten Auditor::take_writes() {
  return writers_ ? writers_->take_writes(reader_.cgroup_tree(), snapshot_) : Rewritten{};
}

void Auditor::step_aside() {
  if (!reader_.cgroup_tree().layout().live || !snapshot_.sources.ok(Source::kTopology)) {
    return;
  }
  const bool is_aside = affinity_.avoid(quiet_cpus(snapshot_), snapshot_.topology.online);
  if (std::exchange(is_aside_, is_aside) && !is_aside) {
    log::warn("every CPU that the agent may use is pinned or isolated; give it a shared one");
  }
}

}  // namespace cpuwarden
