#include "tests/simulation/repairs/repair_world.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "agent/io/json_writer.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

const std::string kResults = "var/lib/cni/results";

void empty_folder(const std::string& folder) {
  for (const FolderEntry& entry : list_folder(folder).value_or(std::vector<FolderEntry>{})) {
    std::ignore = std::remove((folder + "/" + entry.name).c_str());
  }
}

}  // namespace

RepairFiles::RepairFiles() {
  for (const int cpu : cpus("0-7")) {
    remove(cpufreq(cpu, ""));
  }
  write("etc/cni/net.d/10-pods.conflist", R"({"name": "pods"})");
  write("etc/default/irqbalance", "");
  write("sys/bus/pci/devices/" + kPodsDevice + "/msi_irqs/11", "");
  for (const char* folder : {"proc/irq/10/eth0", "proc/irq/11/iavf", "sys/fs/cgroup/system.slice",
                             "var/lib/cni/results"}) {
    make_folder(folder);
  }
  for (const std::string& target : {kHostIrq, kPodsIrq, kManagedIrq, kDefaultIrqMask,
                                    kWorkqueueMask, kRpsMask, kNetwork + "lock"}) {
    write(target, "");
    watch(target.substr(0, target.rfind('/')));
  }
  for (int pod = 0; pod < kMostPods; ++pod) {
    name(fmt::format("pod{}", pod));
  }
}

std::string RepairFiles::cgroup(int pod) {
  const std::string name = fmt::format("pod{}", pod);
  return fmt::format("{}/cri-containerd-{}.scope", cgroup_of(name), id_of(name));
}

void RepairFiles::watch(const std::string& folder) const {
  folders_[inotify_.add(path(folder), IN_MODIFY | IN_DELETE)] = folder + "/";
}

std::set<std::string> RepairFiles::take_touched() const {
  std::set<std::string> touched;
  inotify_.drain([&](int watch, std::string_view name) {
    if (name.empty()) {
      folders_.erase(watch);  // its folder was removed
    } else {
      touched.insert(folders_.at(watch) + std::string(name));
    }
  });
  return touched;
}

RepairWorld::RepairWorld(const RepairFiles& node, std::uint64_t seed, RepairFlaw flaw)
    : files(node),
      random(seed),
      hides_settings(random.one_in(20)),
      has_bad_checksum(random.one_in(20)),
      tuner(random.one_in(5) ? static_cast<Tuner>(1 + random.below(2)) : Tuner::kNone),
      flaw_(flaw) {
  for (const std::string& folder :
       {kNetwork, kResults, std::string("state"), std::string("sys/fs/cgroup/system.slice")}) {
    empty_folder(files.path(folder));
  }
  for (int pod = 0; pod < RepairFiles::kMostPods; ++pod) {
    files.remove(NodeFiles::cgroup_of(fmt::format("pod{}", pod)));
  }
  const bool hides_its_kind = flaw == RepairFlaw::kOverlooksAManagedInterrupt;
  files.make_folder(hides_its_kind ? "proc/irq/12/eth1" : "proc/irq/12/nvme0q1");
  files.write(
      "var/lib/kubelet/device-plugins/kubelet_internal_checkpoint",
      fmt::format(R"({{"Data":{{"PodDeviceEntries":[{{"PodUID":"u","DeviceIDs":["{}"]}}]}}}})",
                  flaw == RepairFlaw::kOverlooksAPodsDevice ? "other" : kPodsDevice));
  if (tuner != Tuner::kNone && flaw != RepairFlaw::kOverlooksATuner) {
    files.make_folder(tuner == Tuner::kTuned ? "sys/fs/cgroup/system.slice/tuned.service"
                                             : "sys/fs/cgroup/system.slice/irqbalance.service");
  }
  set(kHostIrq, random.one_in(2) ? "0-7" : "1");
  set(kPodsIrq, "1-7");
  set(kManagedIrq, "1");
  set(kDefaultIrqMask, "ff");
  set(kWorkqueueMask, "ff");
  set(kRpsMask, random.one_in(2) ? "06" : "00");
}

void RepairWorld::log(const std::string& line) {
  trace += fmt::format("{:9.3f} {}\n", to_seconds(now - Instant(48h)), line);
}

void RepairWorld::set(const std::string& file, const std::string& text) {
  const std::string path = files.path(file);
  if (text.empty()) {
    unlink(path.c_str());
    values.erase(file);
  } else {
    const UniqueFd fd = must(open_file(path, O_WRONLY | O_CREAT | O_TRUNC));
    must(write_all(fd, path, text));
    const timespec time{.tv_sec = now.time_since_epoch() / 1s};
    futimens(fd.get(), std::array{time, time}.data());
    values[file] = text;
  }
  set_by_others.insert(file);
  log(fmt::format("{} = {}", file, text.substr(0, 16)));
  std::ignore = files.take_touched();
}

void RepairWorld::step() {
  agenda_.extract(agenda_.begin()).mapped()();
  on_change();
}

CpuSet RepairWorld::exclusive() const {
  CpuSet held;
  for (const RepairPod& pod : pods) {
    held |= pod.pinned;
  }
  return held;
}

CpuSet RepairWorld::promised(const RepairPod& pod) const {
  return pod.pinned.empty() ? cpus("0-7") - exclusive() : pod.pinned;
}

bool RepairWorld::has_second_owner(const RepairPod& pod) const {
  return std::ranges::any_of(pods, [&](const RepairPod& other) {
    return &other != &pod && other.pinned.intersects(pod.pinned);
  });
}

std::string RepairWorld::quota_of(const RepairPod& pod) {
  return pod.pinned.empty() ? fmt::format("{} 100000", pod.applied_millis * 100) : "max 100000";
}

RepairPod* RepairWorld::some_pod() {
  RepairPod* pod =
      pods.empty() ? nullptr : &*std::next(pods.begin(), random.below(std::ssize(pods)));
  return pod != nullptr && pod->has_sandbox ? pod : nullptr;
}

// With no UID, the record is that of another runtime.
std::string RepairWorld::allocate(const std::string& id, bool is_recorded,
                                  const std::string& pod_uid) {
  const std::string file = fmt::format("{}10.0.0.{}", kNetwork, ++addresses_made_);
  set(file, id + "\r\neth0");
  if (is_recorded) {
    files.write(
        fmt::format("{}/pods-{}-eth0", kResults, id),
        fmt::format(
            R"({{"kind":"cniCacheV1","cniArgs":[["K8S_POD_NAMESPACE","{}"],["K8S_POD_UID","{}"]]}})",
            pod_uid.empty() ? "" : "default", pod_uid));
  }
  return file;
}

void RepairWorld::start_pod(bool is_pinned, bool is_slow) {
  if (pods_made_ == RepairFiles::kMostPods) {
    return;
  }
  const std::string name = fmt::format("pod{}", pods_made_);
  const int free = *(cpus("1-7") - exclusive()).begin();
  const bool takes_anothers = is_pinned && !exclusive().empty() && random.one_in(10);
  const CpuSet pinned = {takes_anothers ? *exclusive().begin() : free};
  RepairPod& pod = pods.emplace_back(
      RepairPod{.number = pods_made_++,
                .spec = {.uid = uid_of(name), .name = {"default", name}, .guaranteed = is_pinned},
                .pinned = is_pinned ? pinned : CpuSet{},
                .applied_millis = is_pinned ? 1000 : 500,
                .has_neighbours_quota = !is_pinned && random.one_in(8)});
  const Resources limits = {{"cpu", Quantity::from_millis(pod.applied_millis)}};
  pod.spec.containers = {{.name = "app", .requests = limits, .limits = limits, .id = id_of(name)}};
  log(fmt::format("{} starts on {}", name, promised(pod).str()));
  save_ledger();
  if (flaw_ != RepairFlaw::kOverlooksAStartingPod) {
    files.make_folder(NodeFiles::cgroup_of(name));
  }
  allocate(pod.sandbox_id(), !is_slow, pod.spec.uid);
  if (!is_slow) {
    run_pod(pod);
  }
  after(random.up_to(230s), [this, number = pod.number] {
    const auto slow = std::ranges::find(pods, number, &RepairPod::number);
    if (slow != pods.end() && !slow->has_sandbox) {
      run_pod(*slow);
    }
  });
  reconcile_later();
}

void RepairWorld::save_ledger() const {
  JsonObject entries;
  CpuSet assigned;
  for (const RepairPod& pod : pods) {
    if (!pod.pinned.empty() &&
        !(flaw_ == RepairFlaw::kOverlooksASecondOwner && assigned.covers(pod.pinned))) {
      entries.object(pod.spec.uid, JsonObject().text("app", pod.pinned.str()));
      assigned |= pod.pinned;
    }
  }
  const bool is_damaged = has_bad_checksum && flaw_ != RepairFlaw::kOverlooksABadChecksum;
  files.write("var/lib/kubelet/cpu_manager_state",
              JsonObject()
                  .text("policyName", "static")
                  .text("defaultCpuSet", (cpus("0-7") - assigned).str())
                  .object("entries", entries)
                  .number("checksum", is_damaged ? 1 : 0)
                  .str());
}

void RepairWorld::run_pod(RepairPod& pod) {
  files.write(fmt::format("{}/cri-containerd-{}.scope/cgroup.events",
                          NodeFiles::cgroup_of(pod.spec.name.name), pod.sandbox_id()),
              "populated 1");
  files.write(pod.file("cgroup.events"), "populated 1");
  std::ignore = symlink("cpuset.cpus", files.path(pod.file("cpuset.cpus.effective")).c_str());
  files.watch(RepairFiles::cgroup(pod.number));
  pod.has_sandbox = true;
  pod.spec.phase = PodPhase::kRunning;
  set(pod.file("cpuset.cpus"), (sent_[pod.number] = promised(pod)).str());
  set(pod.file("cpu.max"), quota_of(pod));
}

// The kubelet sends a cpuset only if it differs from the one that it sent last.
void RepairWorld::reconcile_later() {
  after(random.up_to(10s), [this] {
    for (const RepairPod& pod : pods) {
      if (pod.has_sandbox && std::exchange(sent_[pod.number], promised(pod)) != promised(pod)) {
        set(pod.file("cpuset.cpus"), promised(pod).str());
      }
    }
  });
}

void RepairWorld::end_pod(int number) {
  const auto pod = std::ranges::find(pods, number, &RepairPod::number);
  log(pod->spec.name.name + " ends");
  for (const auto& [file, text] : std::map(values)) {
    if (text.starts_with(pod->sandbox_id()) && random.one_in(2)) {
      set(file, "");
    } else if (text.starts_with(pod->sandbox_id())) {
      leaked.insert(file);
    }
  }
  for (const char* file : {"cpuset.cpus", "cpu.max"}) {
    set(pod->file(file), "");
  }
  files.remove(NodeFiles::cgroup_of(pod->spec.name.name));
  std::ignore = files.take_touched();
  pods.erase(pod);
  save_ledger();
  reconcile_later();
}

void RepairWorld::end_pinned_pods() {
  for (const RepairPod& pod : std::list(pods)) {
    if (!pod.pinned.empty()) {
      end_pod(pod.number);
    }
  }
  on_change();
}

void RepairWorld::reuse_leaked_address() {
  if (!leaked.empty() && !is_locked() && pods_made_ < RepairFiles::kMostPods) {
    const std::string file = leaked.extract(leaked.begin()).value();
    start_pod(false, false);
    set(file, pods.back().sandbox_id() + "\r\neth0");
  }
}

void RepairWorld::resize(RepairPod& pod) {
  if (!pod.pinned.empty() || pod.spec.resizing) {
    return;
  }
  const std::int64_t millis = pod.applied_millis + 100;
  log(fmt::format("{} is resized to {}m", pod.spec.name.name, millis));
  pod.spec.containers[0].limits["cpu"] = Quantity::from_millis(millis);
  pod.spec.resizing = true;
  after(random.mostly_up_to(2s, 80s), [this, millis, number = pod.number] {
    if (const auto resized = std::ranges::find(pods, number, &RepairPod::number);
        resized != pods.end()) {
      resized->applied_millis = millis;
      resized->spec.resizing = false;
      set(resized->file("cpu.max"), quota_of(*resized));
    }
  });
}

void RepairWorld::hold_lock() {
  if (is_locked()) {
    return;
  }
  const char* name = flaw_ == RepairFlaw::kTakesAnotherLock ? "other" : "lock";
  lock_ = must(open_file(files.path(kNetwork + name), O_RDONLY | O_CREAT));
  flock(lock_.get(), LOCK_EX);
  log("host-local takes its lock");
  after(random.up_to(40s), [this] { std::ignore = std::exchange(lock_, {}); });
}

void RepairWorld::start_fight() {
  if (const RepairPod* pod = some_pod(); pod != nullptr && !pod->pinned.empty()) {
    contested_file = pod->file("cpuset.cpus");
    fight();
  }
}

void RepairWorld::fight() {
  if (values.contains(contested_file)) {
    if (values.at(contested_file) != "0-7") {
      set(contested_file, "0-7");
    }
    after(10s, [this] { fight(); });
  }
}

void RepairWorld::disturb() {
  RepairPod* pod = some_pod();
  const int kind = random.below(12);
  if (kind < 2 || pod == nullptr) {
    start_pod(random.one_in(2), random.one_in(5));
  } else if (kind == 2 && pod->file("cpuset.cpus") != contested_file) {
    end_pod(pod->number);
  } else if (kind < 5) {
    set(pod->file("cpuset.cpus"), "0-7");
  } else if (kind < 7) {
    set(pod->file("cpu.max"), random.one_in(2) ? "max 100000" : "20000 100000");
  } else if (kind == 7) {
    resize(*pod);
  } else if (kind == 8) {
    const std::string gone = fmt::format("gone{}", addresses_made_);
    leaked.insert(allocate(id_of(gone), random.one_in(2), uid_of(gone)));
  } else if (kind == 9) {
    allocate(id_of("podman", std::to_string(addresses_made_)),
             flaw_ != RepairFlaw::kOverlooksAnotherRuntime, "");
  } else if (kind == 10) {
    hold_lock();
  } else {
    set(kWorkqueueMask, "7f");
  }
}

}  // namespace cpuwarden::test
