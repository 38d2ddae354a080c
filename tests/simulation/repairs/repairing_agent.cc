#include "tests/simulation/repairs/repairing_agent.h"

#include "agent/base/text.h"
#include "agent/sources/cni/source.h"
#include "agent/sources/isolation/source.h"
#include "tests/support/must.h"
#include "tests/support/scene.h"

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

Snapshot snapshot_at_start(const RepairWorld& world, const Settings& settings, RepairFlaw flaw) {
  Scene scene;
  scene.settings = settings;
  if (world.hides_settings && flaw != kGuessesSettings) {
    scene.kubelet_config = scene.next_kubelet_config = {};
  }
  if (world.has_bad_checksum && flaw != kOverlooksABadChecksum) {
    scene.cpu_ledger.checksum = Checksum::kBad;
  }
  if (flaw != kOverlooksAPodsDevice) {
    scene.device_ledger[{"intel.com/sriov", kPodsDevice}] = {};
  }
  scene.cpufreq = {};
  scene.sources[Source::kBpf] = scene.sources[Source::kCpufreq] = {};
  scene.sources[Source::kPods] = SourceStatus::ok();
  scene.objects_are_live = true;
  scene.objects.node = {.kubelet_minor = 34};
  return scene;
}

}  // namespace

RepairingAgent::RepairingAgent(RepairWorld& world, RepairFlaw flaw, Hooks hooks)
    : world_(world),
      flaw_(flaw),
      hooks_(std::move(hooks)),
      options_(options_in(world)),
      read_addresses_(cni_source().make_detail_reader(options_)),
      read_masks_(isolation_source().make_detail_reader(options_)),
      worker_(std::bind_front(&RepairingAgent::read_details, this), {}),
      reactor_(options_, *this, snapshot_at_start(world, options_.settings, flaw),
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
    AuditResult result = worker_.run(std::exchange(job_, std::nullopt).value_or(AuditJob{}));
    is_correcting_ = true;
    rereads_ = 0;
    reactor_.finish_audit(std::move(result), world_.clocks());
    is_correcting_ = false;
    while (reactor_.is_reading()) {
      reactor_.continue_audit(world_.clocks());
    }
  } else if (reactor_.next_audit() <= world_.now) {
    reactor_.start_audit(world_.clocks());
  } else {
    wake_at_ = Instant::max();
    reactor_.handle_events(world_.clocks(), false);
  }
}

bool RepairingAgent::read_next_part(Snapshot& snapshot) {
  snapshot.reread_pods.merge(read(snapshot).pods);
  return false;
}

InputChanges RepairingAgent::read_changes(bool /*ledger_changed*/, Snapshot& snapshot) {
  if (!is_correcting_) {
    return read(snapshot);
  }
  hooks_.before_reread();
  const bool skips =
      flaw_ == (rereads_++ == 0 ? kSkipsTheReadBeforeAWrite : kSkipsTheReadAfterAWrite);
  InputChanges changes = skips ? InputChanges{} : read(snapshot);
  hooks_.after_reread();
  return changes;
}

InputChanges RepairingAgent::read(Snapshot& snapshot) {
  const auto ledger = std::exchange(snapshot.cpu_ledger.pods, {});
  InputChanges changes;
  for (const auto& [uid, pod] : snapshot.cgroups) {
    changes.pods.insert(uid);
  }
  std::erase_if(snapshot.cgroups, [&](const auto& known) {
    return std::ranges::none_of(world_.pods,
                                [&](const RepairPod& pod) { return pod.spec.uid == known.first; });
  });
  CpuSet assigned;
  for (const RepairPod& pod : world_.pods) {
    if (!pod.pinned.empty() && !(flaw_ == kOverlooksASecondOwner && assigned.covers(pod.pinned))) {
      snapshot.cpu_ledger.pods[pod.spec.uid].containers["app"] = pod.pinned;
      assigned |= pod.pinned;
    }
    changes.pods.insert(pod.spec.uid);
    read_pod(pod, snapshot);
  }
  snapshot.cpu_ledger.default_set = snapshot.topology.online - assigned;
  snapshot.objects.pods = listed_;
  snapshot.objects_confirmed_at = confirmed_at_;
  changes.is_node_wide = ledger != snapshot.cpu_ledger.pods;
  return changes;
}

void RepairingAgent::read_pod(const RepairPod& pod, Snapshot& snapshot) const {
  if (!pod.has_sandbox && flaw_ == kOverlooksAStartingPod) {
    return;
  }
  const std::string& uid = pod.spec.uid;
  const std::string& id = pod.spec.containers[0].id;
  snapshot.names.pods[uid] = pod.spec.name;
  snapshot.names.containers[id] = "app";
  PodCgroup& cgroup = snapshot.cgroups[uid];
  cgroup.has_tasks = pod.has_sandbox;
  if (pod.has_sandbox) {
    cgroup.containers[pod.sandbox_id()].has_tasks = true;
    ContainerCgroup& app = cgroup.containers[id];
    app.path = RepairFiles::cgroup(pod.number);
    app.has_tasks = true;
    app.cpus = cpus(world_.values.at(pod.file("cpuset.cpus")));
  }
  if (pod.file("cpuset.cpus") == world_.contested_file) {
    snapshot.writes.cgroups[{id, Setting::kCpus}] = {.writer = "repinner"};
  }
}

void RepairingAgent::read_details(Snapshot& snapshot) {
  for (const RepairPod& pod : world_.pods) {
    PodCgroup* cgroup = find_in(snapshot.cgroups, pod.spec.uid);
    if (ContainerCgroup* app =
            cgroup != nullptr ? find_in(cgroup->containers, pod.spec.containers[0].id) : nullptr) {
      const std::string_view quota = words(world_.values.at(pod.file("cpu.max"))).front();
      app->details.quota = CfsQuota{parse_number<std::int64_t>(quota).value_or(-1)};
    }
  }
  read_addresses_(snapshot);
  read_masks_(snapshot);
  if (flaw_ == kOverlooksAManagedInterrupt) {
    snapshot.isolation.irqs = {{{12, "nvme0q1", {1}, {1}}}, ""};
  }
}

}  // namespace cpuwarden::test
