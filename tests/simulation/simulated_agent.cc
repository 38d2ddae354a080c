#include "tests/simulation/simulated_agent.h"

#include "agent/sources/kubelet/source.h"
#include "agent/sources/source_table.h"
#include "tests/support/must.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

AgentOptions options_for(const World& world, Flaw flaw) {
  AgentOptions options;
  options.paths = HostPaths::under(world.files.root());
  options.state_folder = world.files.path("state");
  options.correctors.emplace(kEppAction);
  if (world.cluster == Cluster::kPowerManager) {
    options.correctors.emplace(kWorkloadAction);
  } else {
    options.settings.epp = {.exclusive = "performance", .shared = "balance_power"};
  }
  options.settings.grace *= flaw == Flaw::kDoublesTheGrace ? 2 : 1;
  return options;
}

std::optional<SimulatedApi> api_for(World& world, Invariants& invariants, Flaw flaw) {
  if (world.cluster == Cluster::kNoApi) {
    return std::nullopt;
  }
  return std::make_optional<SimulatedApi>(world, invariants, flaw);
}

Snapshot first_snapshot(const World& world, const Settings& settings, Flaw flaw) {
  Scene scene;
  scene.settings = settings;
  scene.host.boot_id = std::to_string(world.boot);
  scene.cpu_ledger = {};
  if (world.keeper != Keeper::kKubelet) {
    scene.configure("cpuManagerPolicy", "none");
  }
  if (world.hides_settings && flaw != Flaw::kGuessesSettings) {
    scene.kubelet_config = scene.next_kubelet_config = {};
  }
  scene.cpufreq = {};
  scene.sources[Source::kBpf] = {};
  return scene;
}

}  // namespace

SimulatedAgent::SimulatedAgent(World& world, Invariants& invariants, Flaw flaw)
    : world_(world),
      invariants_(invariants),
      flaw_(flaw),
      options_(options_for(world, flaw)),
      api_(api_for(world, invariants, flaw)),
      read_checkpoint_(world.keeper == Keeper::kKubelet
                           ? kubelet_cpu_source().make_reader(options_)
                           : make_stage_reader(Stage::kLedgers, options_)),
      worker_([](Snapshot& /*has no details*/) {}, {}),
      reactor_(
          options_, *this, first_snapshot(world, options_.settings, flaw),
          {.submit = std::bind_front(&SimulatedAgent::submit, this),
           .publish = [this](const auto& audit,
                             const auto& /*changes*/) { invariants_.reported(*audit); },
           .report_correction = [this](const Correction& made) { invariants_.corrected(made); }}) {
  world.log("agent: starts");
  reactor_.persist_findings(world.clocks());
  invariants.agent_started();
}

// A busy loop takes up several events at once, and in no order.
void SimulatedAgent::wake() {
  wake_at_ = std::min(wake_at_, world_.now + world_.random.mostly_up_to(2ms, 1s));
}

// The kernel counts what it drops.
void SimulatedAgent::cgroup_changed(const std::string& pod_uid) {
  if (pod_uid.empty() || world_.random.one_in(10)) {
    lost_events_ = true;
  } else {
    hints_.insert(pod_uid);
  }
  wake();
}

// These get lost. The agent then sees the new file when something else wakes it.
void SimulatedAgent::checkpoint_changed() {
  has_new_checkpoint_ = flaw_ != Flaw::kWritesOnAnOldCheckpoint;
  if (!world_.random.one_in(5)) {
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
  return std::min(
      {reactor_.next_audit(), job_done_at_, wake_at_, api_ ? api_->next() : Instant::max()});
}

void SimulatedAgent::step() {
  if (api_ && api_->next() <= world_.now) {
    api_->step();
    wake();
  } else if (job_done_at_ <= world_.now) {
    finish_audit();
  } else if (reactor_.next_audit() <= world_.now) {
    reactor_.start_audit(world_.clocks());
  } else {
    wake_at_ = Instant::max();
    checkpoint_event_ = std::exchange(has_new_checkpoint_, false) || checkpoint_event_;
    reactor_.handle_events(world_.clocks(), std::exchange(checkpoint_event_, false));
  }
}

void SimulatedAgent::submit(AuditJob job) {
  job_ = std::move(job);
  job_done_at_ = world_.now + world_.random.mostly_up_to(5ms, kLongestAudit);
}

void SimulatedAgent::finish_audit() {
  job_done_at_ = Instant::max();
  // The kubelet may give away the very CPUs that are about to be lowered, before any event arrives.
  if (!reactor_.tracker().due_cpus(Kind::kEppDrift, world_.now).empty() &&
      world_.pods.size() < 12 && world_.now > world_.kubelet_up_at && world_.random.one_in(4)) {
    world_.rush_in_pod(false);
  }
  reactor_.finish_audit(worker_.run(std::exchange(job_, {})), world_.clocks());
}

bool SimulatedAgent::read_next_part(Snapshot& snapshot) {
  if (snapshot.depth == Depth::kChanges) {
    return false;
  }
  snapshot.host.uptime = world_.now - world_.booted_at;
  lost_events_ = true;
  read_cgroups(snapshot);
  for (const SimulatedPod& pod : world_.pods) {
    snapshot.reread_pods.insert(pod.spec.uid);
  }
  snapshot.reread_pods.insert(uid_of("web"));
  if (api_) {
    api_->read(snapshot);
  }
  read_checkpoint_(snapshot);
  return false;
}

InputChanges SimulatedAgent::read_changes(bool ledger_changed, Snapshot& snapshot) {
  InputChanges changes{
      .pods = hints_,
      .is_node_wide = (api_ && api_->read(snapshot)) || ledger_changed || lost_events_};
  if (lost_events_) {  // as a scan of the tree would tell
    for (const SimulatedPod& pod : world_.pods) {
      changes.pods.insert(pod.spec.uid);
    }
    changes.pods.insert(uid_of("web"));
  }
  if (changes.is_node_wide || !changes.pods.empty()) {
    read_cgroups(snapshot);
    if (ledger_changed || flaw_ != Flaw::kWritesOnAnOldCheckpoint) {
      read_checkpoint_(snapshot);
    }
    changes.is_node_wide = changes.is_node_wide || have_nri_grants_changed(snapshot);
  }
  return changes;
}

void SimulatedAgent::read_ledgers(Snapshot& snapshot) {
  if (flaw_ != Flaw::kSkipsTheLastRead && flaw_ != Flaw::kWritesOnAnOldCheckpoint) {
    read_checkpoint_(snapshot);
  }
}

void SimulatedAgent::read_cgroups(Snapshot& snapshot) {
  static const std::string kWeb = uid_of("web");
  const bool is_up = world_.now >= world_.kubelet_up_at;
  snapshot.sources[Source::kCgroups] = is_up ? SourceStatus::ok() : SourceStatus{};
  for (const SimulatedPod& pod : world_.pods) {
    if (lost_events_ || hints_.contains(pod.spec.uid)) {
      read_cgroup(pod, snapshot);
    }
  }
  if (lost_events_ && is_up) {
    snapshot.cgroups[kWeb] = {
        .has_tasks = true,
        .containers = {{"w", {.has_tasks = true, .cpus = world_.shared_cpuset}}}};
    snapshot.names.containers["w"] = "app";
  }
  hints_.clear();
  lost_events_ = false;
}

void SimulatedAgent::read_cgroup(const SimulatedPod& pod, Snapshot& snapshot) {
  const std::string& uid = pod.spec.uid;
  snapshot.names.pods[uid] = pod.spec.name;
  if (!pod.has_cgroup) {
    snapshot.cgroups.erase(uid);
    return;
  }
  invariants_.agent_saw_cgroup(uid);
  PodCgroup& cgroup = snapshot.cgroups[uid] = {.has_tasks = pod.has_tasks};
  if (pod.has_container && flaw_ != Flaw::kOverlooksWhereTasksRun) {
    const std::string& id = pod.spec.containers[0].id;
    cgroup.containers[id] = {.has_tasks = pod.has_tasks,
                             .cpus = pod.confined.empty() ? world_.shared_cpuset : pod.confined};
    snapshot.names.containers[id] = "app";
  }
}

}  // namespace cpuwarden::test
