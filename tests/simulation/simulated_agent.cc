#include "tests/simulation/simulated_agent.h"

#include "agent/app/changes.h"
#include "agent/app/saved_findings.h"
#include "agent/app/take.h"
#include "agent/kubelet/cpu_checkpoint.h"
#include "tests/support/must.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

Options options_for(const World& world, Flaw flaw) {
  Options options{.command = Command::kRun,
                  .paths = HostPaths::under(world.files.root()),
                  .state_folder = world.files.path("state"),
                  .correct_epp = true,
                  .correct_workloads = world.cluster == Cluster::kPowerManager};
  if (!options.correct_workloads) {
    options.settings.epp = {.exclusive = "performance", .shared = "balance_power"};
  }
  options.settings.grace *= flaw == Flaw::kDoublesTheGrace ? 2 : 1;
  return options;
}

std::optional<SimulatedApi> api_for(World& world, Referee& referee, Flaw flaw) {
  if (world.cluster == Cluster::kNoApi) {
    return std::nullopt;
  }
  return std::make_optional<SimulatedApi>(world, referee, flaw);
}

}  // namespace

SimulatedAgent::SimulatedAgent(World& world, Referee& referee, Flaw flaw)
    : world_(world),
      referee_(referee),
      flaw_(flaw),
      options_(options_for(world, flaw)),
      api_(api_for(world, referee, flaw)),
      judge_(options_, api(),
             [this]() -> Result<CpuLedger> {
               const bool skips =
                   flaw_ == Flaw::kSkipsTheLastRead || flaw_ == Flaw::kWritesOnAnOldCheckpoint;
               return skips && !options_.correct_workloads
                          ? snapshot_.cpu_ledger
                          : read_cpu_checkpoint(options_.paths, snapshot_.now.wall);
             }),
      snapshot_(Scene()) {
  world.log("agent: starts");
  snapshot_.settings = options_.settings;
  snapshot_.host.boot_id = std::to_string(world.boot);
  snapshot_.cpu_ledger = {};
  if (world.hides_settings && flaw != Flaw::kGuessesSettings) {
    snapshot_.kubelet_config = snapshot_.next_kubelet_config = {};
  }
  snapshot_.cpufreq = {};
  snapshot_.sources[Source::kBpf] = {};
  last_.findings = must(load_findings(options_.state_folder, snapshot_.host.boot_id));
  judge_.resume(last_.findings, world.clocks(), snapshot_);
  referee.agent_started();
}

// A busy loop takes up several events at once, and in no order.
void SimulatedAgent::wake() {
  wake_at_ = std::min(wake_at_, world_.now + world_.dice.mostly_up_to(2ms, 1s));
}

// The kernel counts what it drops.
void SimulatedAgent::cgroup_changed(const std::string& pod_uid) {
  if (pod_uid.empty() || world_.dice.one_in(10)) {
    lost_events_ = true;
  } else {
    hints_.insert(pod_uid);
  }
  wake();
}

// These are lost without a trace.
void SimulatedAgent::checkpoint_changed() {
  if (!world_.dice.one_in(5)) {
    checkpoint_event_ = true;
    wake();
  }
}

void SimulatedAgent::pods_changed() {
  if (api_) {
    api_->pods_changed();
  }
}

void SimulatedAgent::workload_changed() { api_->workload_changed(); }

Instant SimulatedAgent::next() const {
  return std::min({schedule_.next(), wake_at_, api_ ? api_->next() : Instant::max()});
}

void SimulatedAgent::step() {
  snapshot_.now = world_.clocks();
  if (api_ && api_->next() <= world_.now) {
    api_->step();
    wake();
  } else if (schedule_.next() <= world_.now) {
    audit();
  } else {
    react();
  }
}

void SimulatedAgent::audit() {
  judge_.catch_up(snapshot_.now);
  snapshot_.host.uptime = world_.now - world_.booted_at;
  lost_events_ = true;
  read_cgroups();
  if (api_) {
    api_->read(snapshot_);
  }
  read_checkpoint();
  derive(snapshot_);
  // An audit takes time, in which the kubelet may give away the very CPUs that are to be lowered.
  if (!judge_.tracker().due_cpus("epp_drift", world_.now).empty() && world_.pods.size() < 12 &&
      world_.now > world_.kubelet_up_at && world_.dice.one_in(4)) {
    world_.rush_in_pod(false);
  }
  judge_.sweep_epp({}, snapshot_);
  Audit audit = judge_.conclude(snapshot_);
  schedule_.audited(world_.now, judge_.tracker().next_due());

  tell_corrections();
  referee_.reported(audit);
  if (!FindingChanges::between(last_, audit).empty()) {
    must(save_findings(options_.state_folder, snapshot_.host.boot_id, audit.findings));
  }
  last_ = std::move(audit);
}

void SimulatedAgent::react() {
  wake_at_ = Instant::max();
  const bool has_news = judge_.catch_up(snapshot_.now);
  const bool was_told = std::exchange(checkpoint_event_, false);
  const bool changed =
      (api_ && api_->read(snapshot_)) || was_told || lost_events_ || !hints_.empty();
  if (changed) {
    read_cgroups();
    if (was_told || flaw_ != Flaw::kWritesOnAnOldCheckpoint) {
      read_checkpoint();
    }
    judge_.respond({}, snapshot_);
    tell_corrections();
  }
  if (changed || has_news) {
    schedule_.mark_dirty(world_.now);
  }
}

void SimulatedAgent::read_cgroups() {
  static const std::string kWeb = uid_of("web");
  const bool is_up = world_.now >= world_.kubelet_up_at;
  snapshot_.sources[Source::kCgroups] = is_up ? SourceStatus::ok() : SourceStatus{};
  for (const SimulatedPod& pod : world_.pods) {
    if (lost_events_ || hints_.contains(pod.spec.uid)) {
      read_cgroup(pod);
    }
  }
  if (lost_events_ && is_up) {
    snapshot_.cgroups[kWeb] = {
        .has_tasks = true,
        .containers = {{"w", {.has_tasks = true, .cpus = world_.shared_cpuset}}}};
    snapshot_.names.containers["w"] = "app";
  }
  hints_.clear();
  lost_events_ = false;
}

void SimulatedAgent::read_cgroup(const SimulatedPod& pod) {
  const std::string& uid = pod.spec.uid;
  snapshot_.names.pods[uid] = pod.spec.name;
  if (!pod.has_cgroup) {
    snapshot_.cgroups.erase(uid);
    return;
  }
  referee_.agent_saw_cgroup(uid);
  PodCgroup& cgroup = snapshot_.cgroups[uid] = {.has_tasks = pod.has_tasks};
  if (pod.has_container && flaw_ != Flaw::kOverlooksWhereTasksRun) {
    const std::string& id = pod.spec.containers[0].id;
    cgroup.containers[id] = {.has_tasks = pod.has_tasks,
                             .cpus = pod.confined.empty() ? world_.shared_cpuset : pod.confined};
    snapshot_.names.containers[id] = "app";
  }
}

void SimulatedAgent::read_checkpoint() {
  take_checkpoint(read_cpu_checkpoint(options_.paths, snapshot_.now.wall), Source::kKubeletCpu,
                  snapshot_.cpu_ledger, snapshot_);
}

void SimulatedAgent::tell_corrections() {
  for (const Correction& correction : judge_.take_corrections()) {
    referee_.corrected(correction);
  }
}

}  // namespace cpuwarden::test
