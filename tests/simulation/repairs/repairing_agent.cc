#include "tests/simulation/repairs/repairing_agent.h"

namespace cpuwarden::test {
namespace {

using enum RepairFlaw;

AgentOptions options_in(const RepairWorld& world) {
  AgentOptions options;
  options.paths = HostPaths::under(world.files.root());
  options.state_folder = world.files.path("state");
  options.correctors = {"cpusets", "cpu-quota", "addresses", "tuning"};
  return options;
}

Snapshot snapshot_at_start(const Settings& settings) {
  Snapshot snapshot;
  snapshot.settings = settings;
  snapshot.host.boot_id = "boot-1";
  snapshot.sources[Source::kPods] = SourceStatus::ok();
  snapshot.objects_are_live = true;
  snapshot.objects.node = {.kubelet_minor = 34};
  return snapshot;
}

}  // namespace

RepairingAgent::RepairingAgent(RepairWorld& world, RepairFlaw flaw, Hooks hooks)
    : OwnOptions{options_in(world)},
      FileInput(options),
      world_(world),
      flaw_(flaw),
      hooks_(std::move(hooks)),
      auditor_(options),
      reactor_(options, *this, snapshot_at_start(options.settings),
               {.submit =
                    [this](AuditJob job) {
                      job_ = std::move(job);
                      job_done_at_ = world_.now + world_.random.mostly_up_to(5ms, 2s);
                    },
                .publish = [this](const auto& audit,
                                  const auto& /*changes*/) { hooks_.reported(*audit); },
                .report_correction = hooks_.corrected}),
      is_watch_silent_(world.random.one_in(4)) {
  world.log("agent: starts");
  hide_kubelet_settings(world.files, world.hides_settings && flaw != kGuessesSettings);
  list_pods();
  reactor_.persist_findings(world.clocks());
}

void RepairingAgent::list_pods() {
  listed_.clear();
  for (const RepairPod& pod : world_.pods) {
    Pod& spec = listed_[pod.spec.uid] = pod.spec;
    spec.resizing = spec.resizing && flaw_ != kOverlooksAResize;
    if (pod.has_neighbours_quota && flaw_ != kOverlooksANeighbour) {
      spec.containers[0].requests["kubernetes.io/batch-cpu"] = Quantity::from_units(500);
    }
  }
  confirmed_at_ = world_.now;
}

void RepairingAgent::world_changed() {
  wake_at_ = std::min(wake_at_, world_.now + world_.random.mostly_up_to(2ms, 1s));
  if (!is_watch_silent_) {
    const Instant confirmed = confirmed_at_;  // an event confirms nothing
    list_pods();
    confirmed_at_ = confirmed;
  }
}

void RepairingAgent::confirm(Instant since) {
  if (since > confirmed_at_) {
    list_at_ = std::min(list_at_, world_.now + world_.random.up_to(300ms));
  }
}

Instant RepairingAgent::next() const {
  return std::min({reactor_.next_audit(), job_done_at_, wake_at_, list_at_});
}

void RepairingAgent::step() {
  if (list_at_ <= world_.now) {
    list_at_ = Instant::max();
    wake_at_ = world_.now;
    if (flaw_ != kTrustsASilentWatch) {
      list_pods();
    }
    confirmed_at_ = world_.now;
  } else if (job_done_at_ <= world_.now) {
    job_done_at_ = Instant::max();
    AuditResult result = auditor_.run(std::exchange(job_, std::nullopt).value_or(AuditJob{}));
    is_correcting_ = true;
    rereads_ = 0;
    reactor_.finish_audit(std::move(result), world_.clocks());
    is_correcting_ = false;
  } else {
    wake_at_ = Instant::max();
    const std::string ledger = world_.files.read("var/lib/kubelet/cpu_manager_state");
    reactor_.handle_events(world_.clocks(), std::exchange(checkpoint_, ledger) != ledger);
    if (reactor_.next_audit() <= world_.now) {
      reactor_.begin_audit(world_.clocks());
    }
  }
}

NodeChanges RepairingAgent::read_changes(Snapshot& snapshot) {
  if (is_correcting_) {
    hooks_.before_reread();
    is_rereading_ = true;
    skips_read_ = flaw_ == (rereads_++ == 0 ? kSkipsTheReadBeforeAWrite : kSkipsTheReadAfterAWrite);
  }
  if (skips_read_) {
    return {};
  }
  snapshot.objects.pods = listed_;
  snapshot.objects_confirmed_at = confirmed_at_;
  for (const RepairPod& pod : world_.pods) {
    if (pod.file("cpuset.cpus") == world_.contested_file) {
      snapshot.writes.cgroups[{pod.spec.containers[0].id, Setting::kCpus}] = {.writer = "repinner"};
    }
  }
  return follow({.everything = true}, snapshot);
}

void RepairingAgent::read_ledgers(Snapshot& snapshot) {
  if (!std::exchange(skips_read_, false)) {
    FileInput::read_ledgers(snapshot);
  }
  if (std::exchange(is_rereading_, false)) {
    hooks_.after_reread();
  }
}

}  // namespace cpuwarden::test
