#include "tests/simulation/world.h"

#include "agent/base/lookup.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

const CpuSet kEveryCpu = {0, 1, 2, 3, 4, 5, 6, 7};
const CpuSet kReservedCpu = {0};
constexpr int kLeastShared = 2;
constexpr Duration kReconcile = 10s;

}  // namespace

World::World(const NodeFiles& node, std::uint64_t seed)
    : files(node),
      random(seed),
      keeper(static_cast<Keeper>(seed / kSeedsOfAKeeper % 4)),
      cluster(static_cast<Cluster>(seed % 3)),
      shared_cpuset(kEveryCpu) {
  for (const char* folder : {"state", "sys/fs/cgroup/kubepods.slice", "var/log"}) {
    files.remove(folder);
  }
  files.write("proc/sys/kernel/random/boot_id", std::to_string(boot));
  files.name("web");
  save_all_cgroups();
  if (keeper != Keeper::kKubelet) {
    use_policy_none(files);
    files.remove("run/cdi");
    files.make_folder("run/cdi");
  }
  if (keeper == Keeper::kKoordinator && cluster == Cluster::kNoApi) {
    cluster = Cluster::kApi;
  }
  set_epp(kEveryCpu, "balance_power");
  save_checkpoint();
}

void World::after(Duration delay, std::function<void()> act) {
  agenda_.emplace(now + delay, std::move(act));
}

Instant World::next() const {
  Instant next = agenda_.empty() ? Instant::max() : agenda_.begin()->first;
  for (const SimulatedPod& pod : pods) {
    next = pod.script.empty() ? next : std::min(next, pod.next_step);
  }
  return next;
}

void World::step() {
  for (SimulatedPod& pod : pods) {
    if (!pod.script.empty() && pod.next_step <= now) {
      advance(pod);
      return;
    }
  }
  agenda_.extract(agenda_.begin()).mapped()();
}

void World::log(std::string line) { trace.emplace_back(now, std::move(line)); }

SimulatedPod& World::add_pod() {
  SimulatedPod& pod = pods.emplace_back();
  pod.size = 1 + random.below(3);
  pod.wants_performance = cluster != Cluster::kPowerManager || !random.one_in(4);
  pod.spec = Scene().bind(fmt::format("pod-{}", pods.size()), pod.size,
                          pod.wants_performance ? profile() : "");
  pod.spec.phase = PodPhase::kPending;
  pod.spec.containers[0].state = ContainerState::kWaiting;
  files.name(pod.spec.name.name);
  write_life(pod);
  write_end(pod);
  pod.next_step = std::max(now, kubelet_up_at) + pod.script.front().after;
  listener->pods_changed();
  return pod;
}

void World::write_life(SimulatedPod& pod) {
  pod.script = {{random.up_to(1s), "is admitted", &World::admit},
                {random.mostly_up_to(2s, 60s), "gets a cgroup", &World::make_cgroup},
                {random.mostly_up_to(2s, 90s), "gets a container", &World::make_container},
                {random.up_to(200ms), "runs", &World::run},
                {random.up_to(2s), "is reported running", &World::report_running},
                {random.up_to(2s), "is listed", &World::list}};
  if (random.one_in(5)) {
    pod.script.insert(pod.script.end(),
                      {{random.up_to(20s), "crashes", &World::stop},
                       {random.up_to(80s), "gets a container", &World::make_container},
                       {random.up_to(200ms), "runs", &World::run}});
  }
}

// The kubelet, the manager and the API server each end a pod at their own pace.
void World::write_end(SimulatedPod& pod) {
  using Step = SimulatedPod::Step;
  const auto soon = [this] { return random.mostly_up_to(300ms, 4s); };
  const Step stops{soon(), "stops", &World::stop};
  const Step leaves{soon(), "leaves the API", &World::leave_api};
  const Step loses_cgroup{soon(), "loses its cgroup", &World::remove_cgroup};
  const bool is_forced = random.one_in(4);
  std::vector<Step> in_any_order = {is_forced ? stops : leaves};
  if (!is_forced) {
    in_any_order.push_back(loses_cgroup);
  }
  if (!is_leaky || !random.one_in(3)) {
    in_any_order.push_back({soon(), "has its CPUs freed", &World::free_cpus});
  }
  if (!is_leaky || random.one_in(2)) {
    in_any_order.push_back({soon(), "is unlisted", &World::unlist});
  }
  random.shuffle(in_any_order);

  pod.script.push_back({random.mostly_up_to(90s, 2s), "is deleted", &World::begin_deletion});
  pod.script.push_back(is_forced ? leaves : stops);
  pod.script.insert(pod.script.end(), in_any_order.begin(), in_any_order.end());
  if (is_forced) {
    pod.script.push_back(loses_cgroup);
  }
  pod.script.push_back({0s, "is over", &World::note_leaks});
}

void World::advance(SimulatedPod& pod) {
  const SimulatedPod::Step step = pod.script.front();
  pod.script.pop_front();
  (this->*step.act)(pod);
  save_pod_cgroups(pod);
  log(fmt::format("{} {} [{}]", pod.spec.name.name, step.name,
                  value_in(ledger, pod.spec.uid).str()));
  if (!pod.script.empty()) {
    pod.next_step = now + pod.script.front().after;
  }
}

void World::rush_in_pod(bool until_listed) {
  SimulatedPod& pod = add_pod();
  for (bool is_there = false; !is_there && !pod.script.empty(); advance(pod)) {
    is_there = pod.script.front().act == (until_listed ? &World::list : &World::admit);
  }
}

CpuSet World::unassigned() const {
  CpuSet cpus = kEveryCpu;
  for (const auto& [uid, held] : ledger) {
    cpus -= held;
  }
  return cpus;
}

// The kubelet first sweeps out the pods that it no longer has, and then takes the lowest CPUs.
void World::admit(SimulatedPod& pod) {
  for (const SimulatedPod& other : pods) {
    if (!other.in_api && ledger.erase(other.spec.uid) > 0) {
      std::erase_if(leaks, [&](const Leak& leak) {
        return leak.ledger == ledger_name() && leak.pod_uid == other.spec.uid;
      });
    }
  }
  if (const CpuSet free = unassigned() - kReservedCpu; free.size() - pod.size >= kLeastShared) {
    CpuSet& held = ledger[pod.spec.uid];
    for (auto cpu = free.begin(); held.size() < pod.size; ++cpu) {
      held.add(*cpu);
    }
    std::erase_if(leaks, [&](const Leak& leak) { return leak.cpus.intersects(held); });
  } else {
    pod.script.clear();
    leave_api(pod);
  }
  save_checkpoint();
}

void World::make_cgroup(SimulatedPod& pod) { pod.has_cgroup = true; }

void World::make_container(SimulatedPod& pod) {
  pod.has_container = true;
  pod.confined = value_in(ledger, pod.spec.uid);
}

void World::run(SimulatedPod& pod) { pod.has_tasks = true; }  // of which no event tells

void World::report_running(SimulatedPod& pod) {
  pod.spec.phase = PodPhase::kRunning;
  pod.spec.containers[0].state = ContainerState::kRunning;
  listener->pods_changed();
}

void World::list(SimulatedPod& pod) {
  if (cluster == Cluster::kPowerManager && pod.wants_performance) {
    pod.listed = value_in(ledger, pod.spec.uid);
    set_workload(workload | pod.listed);
  }
}

void World::begin_deletion(SimulatedPod& pod) {
  pod.is_ending = pod.spec.deleting = true;
  listener->pods_changed();
}

void World::unlist(SimulatedPod& pod) {
  CpuSet released = std::exchange(pod.listed, {});
  for (const SimulatedPod& other : pods) {
    released -= other.script.empty() ? CpuSet{} : other.listed;
  }
  set_workload(workload - released);
}

void World::stop(SimulatedPod& pod) { pod.has_tasks = pod.has_container = false; }

void World::free_cpus(SimulatedPod& pod) {
  if (keeper != Keeper::kKoordinator) {
    ledger.erase(pod.spec.uid);
    save_checkpoint();
  }
}

void World::remove_cgroup(SimulatedPod& pod) { pod.has_cgroup = false; }

void World::leave_api(SimulatedPod& pod) {
  pod.in_api = false;
  if (keeper == Keeper::kKoordinator) {  // its ledger is the API
    ledger.erase(pod.spec.uid);
    save_checkpoint();
  }
  listener->pods_changed();
}

void World::note_leaks(SimulatedPod& pod) {
  const auto note = [&](std::string_view where, const CpuSet& cpus) {
    if (!cpus.empty()) {
      leaks.push_back({where, pod.spec.uid, cpus, now});
    }
  };
  const CpuSet held = value_in(ledger, pod.spec.uid);
  note(ledger_name(), held);
  note(kPowerLedger, (pod.listed & workload & (unassigned() | held)) - pinned());
}

void World::save_checkpoint() {
  constexpr std::array kSavers = {&World::save_kubelet_checkpoint, &World::save_dra_files,
                                  &World::save_nri_cache, &World::save_annotations};
  (this->*kSavers.at(std::to_underlying(keeper)))();
  // The DRA driver sets the shared containers only when it prepares a claim.
  if (keeper != Keeper::kDraDriver || !unassigned().covers(shared_cpuset)) {
    after(random.up_to(kReconcile), [this] {
      shared_cpuset = unassigned();
      save_all_cgroups();
    });
  }
  // Only the kubelet's folder is watched.
  if (listener != nullptr && (keeper == Keeper::kKubelet || keeper == Keeper::kDraDriver)) {
    listener->checkpoint_changed();
  }
}

void World::tear_checkpoint() {
  log("the checkpoint is torn");
  torn_until = std::max(torn_until, now + random.up_to(3s));
  save_checkpoint();
  after(torn_until - now, [this] { save_checkpoint(); });
}

// Someone deletes it without draining the node. Its pods stay on their CPUs for a while.
void World::reset_checkpoint() {
  log("the checkpoint is reset");
  is_healthy = false;
  ledger.clear();
  std::erase_if(leaks, [this](const Leak& leak) { return leak.ledger == ledger_name(); });
  save_checkpoint();
  after(random.up_to(2min), [this] {
    for (SimulatedPod& pod : pods) {
      pod.confined = value_in(ledger, pod.spec.uid);
    }
    save_all_cgroups();
  });
}

// The checkpoint stays, and its pods come back one by one.
void World::reboot() {
  log("the node reboots");
  ++boot;
  files.write("proc/sys/kernel/random/boot_id", std::to_string(boot));
  files.remove("sys/fs/cgroup/kubepods.slice");
  booted_at = now;
  kubelet_up_at = now + 20s + random.up_to(40s);
  set_epp(kEveryCpu, "balance_performance");
  for (SimulatedPod& pod : pods) {
    const auto redo = [&](bool& had, SimulatedPod::Step step) {
      if (std::exchange(had, false) && !pod.is_ending) {
        pod.script.push_front(step);
      }
    };
    redo(pod.has_tasks, {random.up_to(200ms), "runs", &World::run});
    redo(pod.has_container, {random.up_to(5s), "gets a container", &World::make_container});
    redo(pod.has_cgroup, {0s, "gets a cgroup", &World::make_cgroup});
    pod.next_step = kubelet_up_at + random.up_to(pod.is_ending ? 2s : 150s);
  }
  after(kubelet_up_at - now, [this] {
    save_all_cgroups();
    if (cluster == Cluster::kPowerManager) {
      set_epp(kEveryCpu - workload, "balance_power");
      set_epp(workload, "performance");
    }
  });
}

void World::patch_workload(const CpuSet& ids) {
  for (SimulatedPod& pod : pods) {
    pod.listed &= ids;
  }
  set_workload(ids);
}

// The manager writes only the CPUs that join or leave.
void World::set_workload(const CpuSet& ids) {
  if (cluster == Cluster::kPowerManager) {
    set_epp(ids - workload, "performance");
    set_epp(workload - ids, "balance_power");
    workload = ids;
    ++workload_version;
    std::erase_if(leaks, [&](const Leak& leak) {
      return leak.ledger == kPowerLedger && !ids.covers(leak.cpus);
    });
    listener->workload_changed();
  }
}

void World::set_epp(const CpuSet& cpus, const std::string& value) {
  for (const int cpu : cpus) {
    write_text(files.path(NodeFiles::cpufreq(cpu)), epp[cpu] = value);
  }
}

CpuSet World::needed() const {
  CpuSet cpus;
  for (const SimulatedPod& pod : pods) {
    if (pod.wants_performance) {
      // No read can be sure to show a promise of Koordinator's that was made just before a write.
      cpus |= pod.is_ending || keeper == Keeper::kKoordinator ? CpuSet{}
                                                              : value_in(ledger, pod.spec.uid);
      cpus |= pod.has_tasks ? pod.confined : CpuSet{};
    }
  }
  return cpus;
}

CpuSet World::held() const {
  CpuSet cpus;
  for (const SimulatedPod& pod : pods) {
    cpus |= pod.is_ending ? CpuSet{} : value_in(ledger, pod.spec.uid);
  }
  return cpus;
}

CpuSet World::pinned() const {
  CpuSet cpus;
  for (const SimulatedPod& pod : pods) {
    cpus |= pod.has_tasks ? pod.confined : CpuSet{};
  }
  return cpus;
}

}  // namespace cpuwarden::test
