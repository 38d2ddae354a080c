#include "tests/simulation/simulated_agent.h"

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

Snapshot first_snapshot(const World& world, const Settings& settings) {
  Snapshot snapshot;
  snapshot.settings = settings;
  snapshot.host.boot_id = std::to_string(world.boot);
  return snapshot;
}

}  // namespace

SimulatedAgent::SimulatedAgent(World& world, Invariants& invariants, Flaw flaw)
    : OwnOptions{options_for(world, flaw)},
      FileInput(options),
      world_(world),
      invariants_(invariants),
      flaw_(flaw),
      api_(api_for(world, invariants, flaw)),
      auditor_(options),
      reactor_(
          options, *this, first_snapshot(world, options.settings),
          {.submit = std::bind_front(&SimulatedAgent::submit, this),
           .publish = [this](const auto& audit,
                             const auto& /*changes*/) { invariants_.reported(*audit); },
           .report_correction = [this](const Correction& made) { invariants_.corrected(made); }}) {
  world.log("agent: starts");
  hide_kubelet_settings(world.files, world.hides_settings && flaw != Flaw::kGuessesSettings);
  reactor_.persist_findings(world.clocks());
  invariants.agent_started();
}

// A busy loop takes up several events at once, and in no order.
void SimulatedAgent::wake() {
  wake_at_ = std::min(wake_at_, world_.now + world_.random.mostly_up_to(2ms, 1s));
}

// The kernel counts what it drops.
void SimulatedAgent::cgroup_changed(const CgroupEvent& event) {
  if (world_.random.one_in(10)) {
    events_.everything = true;
  } else {
    events_.events.push_back(event);
  }
  wake();
}

// These get lost. The agent then sees the new file when something else wakes it.
void SimulatedAgent::checkpoint_changed() {
  has_new_checkpoint_ = has_new_checkpoint_ || flaw_ != Flaw::kWritesOnAnOldCheckpoint;
  if (!world_.random.one_in(5)) {
    has_new_checkpoint_ = true;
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
  return std::min({reactor_.next_audit(), job_read_at_, job_done_at_, wake_at_,
                   api_ ? api_->next() : Instant::max()});
}

void SimulatedAgent::step() {
  may_read_ledgers_ = flaw_ != Flaw::kWritesOnAnOldCheckpoint || has_new_checkpoint_;
  if (api_ && api_->next() <= world_.now) {
    api_->step();
    wake();
  } else if (job_read_at_ <= world_.now) {
    job_read_at_ = Instant::max();
    result_ = auditor_.run(std::exchange(job_, {}));
  } else if (job_done_at_ <= world_.now) {
    finish_audit();
  } else if (handle_events(); reactor_.next_audit() <= world_.now) {
    may_read_ledgers_ = true;
    reactor_.begin_audit(world_.clocks());
  }
  for (const auto& [uid, cgroup] : reactor_.snapshot().cgroups) {
    invariants_.agent_saw_cgroup(uid);
  }
}

void SimulatedAgent::handle_events() {
  wake_at_ = Instant::max();
  reactor_.handle_events(world_.clocks(), std::exchange(has_new_checkpoint_, false));
}

void SimulatedAgent::submit(AuditJob job) {
  job_ = std::move(job);
  const Duration time = world_.random.mostly_up_to(5ms, kLongestAudit);
  job_read_at_ = world_.now + world_.random.up_to(time);
  job_done_at_ = world_.now + time;
}

void SimulatedAgent::finish_audit() {
  job_done_at_ = Instant::max();
  // The kubelet may give away the very CPUs that are about to be lowered, before any event arrives.
  rushes_in_a_pod_ = !reactor_.tracker().due_cpus(Kind::kEppDrift, world_.now).empty() &&
                     world_.pods.size() < 12 && world_.now > world_.kubelet_up_at &&
                     world_.random.one_in(4);
  reactor_.finish_audit(std::exchange(result_, {}), world_.clocks());
}

void SimulatedAgent::read_machine(Snapshot& snapshot) {
  FileInput::read_machine(snapshot);
  snapshot.host.uptime = world_.now - world_.booted_at;
}

void SimulatedAgent::read_ledgers(Snapshot& snapshot) {
  if (may_read_ledgers_) {
    FileInput::read_ledgers(snapshot);
  }
  may_read_ledgers_ = may_read_ledgers_ && flaw_ != Flaw::kSkipsTheLastRead;
  if (std::exchange(rushes_in_a_pod_, false)) {
    world_.rush_in_pod(false);
  }
}

NodeChanges SimulatedAgent::read_changes(Snapshot& snapshot) {
  NodeChanges changes = follow(std::exchange(events_, {}), snapshot);
  changes.is_node_wide = api_ && api_->read(snapshot);
  return changes;
}

}  // namespace cpuwarden::test
