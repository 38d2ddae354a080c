#include "agent/sources/isolation/host_settings.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/sources/cgroups/cgroup_layout.h"
#include "agent/sources/isolation/host_cgroups.h"
#include "agent/sources/isolation/tuners.h"
#include "agent/sources/kubelet_config/launch.h"
#include "agent/sources/systemd/host_files.h"

namespace cpuwarden {
namespace {

constexpr int kFirstWithFairServer = 6012;

Result<CpuSet> read_mask(const std::string& path) {
  const auto text = read_value(path);
  auto cpus = text ? CpuSet::parse_mask(*text) : propagate(text);
  return cpus || !text ? cpus : fail("{}: {}", path, cpus.error().message);
}

Result<std::map<std::string, CpuSet>> read_rps_masks(const HostPaths& paths,
                                                     bool has_exclusive_cpus) {
  std::map<std::string, CpuSet> masks;
  const auto add = [&](const std::string& root, std::string_view usual_root,
                       const std::string& file) {
    // An interface may go at any time, and a kernel may lack RPS.
    if (auto cpus = read_mask(root + file); cpus && !cpus->empty()) {
      masks[fmt::format("{}{}", usual_root, file)] = std::move(*cpus);
    }
  };
  add(paths.procfs, "/proc", "/sys/net/core/rps_default_mask");
  const Status walked = walk_folder(paths.sysfs + "/class/net", [&](const FolderEntry& interface) {
    const std::string queues = "/class/net/" + interface.name + "/queues/";
    std::ignore = !has_exclusive_cpus
                      ? Status{}
                      : walk_folder(paths.sysfs + queues, [&](const FolderEntry& queue) {
                          if (queue.name.starts_with("rx-")) {
                            add(paths.sysfs, "/sys", queues + queue.name + "/rps_cpus");
                          }
                        });
  });
  if (!walked) {
    return propagate(walked);
  }
  return masks;
}

// The rest of the last line or word that starts with `label`.
std::optional<std::string_view> last_value(const std::vector<std::string_view>& parts,
                                           std::string_view label) {
  std::optional<std::string_view> value;
  for (std::string_view part : parts) {
    if (part = trim(part); strip_prefix(part, label)) {
      value = trim(part);
    }
  }
  return value;
}

// Services inherit systemd's affinity. A copy of a node may have only the settings behind it.
Result<CpuSet> read_systemd_affinity(const HostPaths& paths, std::string_view cmdline) {
  const auto status = read_file(paths.procfs + "/1/status");
  const std::string text =
      status ? *status : read_file(paths.rootfs + "/etc/systemd/system.conf").value_or("");
  const auto lines = split(text, '\n');
  auto cpus = last_value(lines, "Name:") == "systemd" ? last_value(lines, "Cpus_allowed_list:")
                                                      : std::nullopt;
  if (!status) {
    cpus = last_value(words(cmdline), "systemd.cpu_affinity=");
    cpus = cpus ? cpus : last_value(lines, "CPUAffinity=");
  }
  auto affinity = CpuSet::parse(join(words(cpus.value_or("")), ","));
  if (!affinity || affinity->empty()) {
    return std::unexpected(
        Error{status ? "process 1 is not systemd" : status.error().message, ENOENT});
  }
  return affinity;
}

Result<CpuSet> reach_of_host(const Result<CpuSet>& affinity, const HostCgroups& cgroups) {
  if (!cgroups.are_seen || (!affinity && !cgroups.reach.empty())) {
    return affinity;
  }
  return cgroups.reach & affinity.value_or(CpuSet{});
}

// A kernel that can't stop its tick has no such file, and one that was not asked to says "(null)".
Result<CpuSet> read_tickless_cpus(const HostPaths& paths, bool can_be_tickless) {
  const auto text = read_value(paths.cpus() + "/nohz_full");
  if (!text && can_be_tickless) {
    return propagate(text);
  }
  return CpuSet::parse(text.value_or("")).value_or(CpuSet{});
}

std::map<std::string, std::string> read_invalid_partitions(const HostPaths& paths,
                                                           const CpuState& state) {
  std::map<std::string, std::string> invalid;
  for (const auto& [uid, pod] : state.cgroups) {
    if (!state.claims.pods.contains(uid)) {
      continue;
    }
    std::set<std::string> cgroups = {pod.path};
    for (const auto& [id, container] : pod.containers) {
      cgroups.insert({container.path, container.path.substr(0, container.path.rfind('/'))});
    }
    for (const std::string& cgroup : cgroups) {
      if (auto text = read_value(paths.cgroupfs + cgroup + "/cpuset.cpus.partition");
          text && text->contains("invalid")) {
        invalid[uid] = std::move(*text);
      }
    }
  }
  return invalid;
}

}  // namespace

IsolationReader::IsolationReader(const HostPaths& paths)
    : paths_(paths),
      is_copy_(HostFiles(paths).is_copy()),
      kubelet_unit_(unit_of_kubelet(HostFiles(paths))),
      irqs_(paths, is_copy_),
      idle_states_(paths, is_copy_) {}

// A pod's own /proc and /sys show these too, so they need no mount.
std::string IsolationReader::read_global(const std::string& path) const {
  std::string_view rest = path;
  const std::string& root = strip_prefix(rest, "/proc") ? paths_.procfs : paths_.rootfs;
  return read_value(is_copy_ ? root + std::string(rest) : path).value_or("");
}

HostFacts IsolationReader::read_facts(std::string_view cmdline, bool has_exclusive_cpus) const {
  HostFacts facts{
      .has_cgroup_v1 = detect_cgroup_layout(paths_.cgroupfs).value_or(CgroupLayout{}).v1,
      // A copy may lack either file, and then says nothing.
      .can_be_tickless = cmdline.empty() || exists(paths_.cpus() + "/nohz_full") ||
                         (cmdline.contains("nohz_full") && !exists(paths_.cpus() + "/isolated")),
      .runs_tuned = runs_tuned(paths_),
      .crio_steers_irqs =
          cmdline.contains("tuned.non_isolcpus=") && cmdline.contains("systemd.cpu_affinity="),
      .kubelet_unit = kubelet_unit_.empty() && is_copy_ ? "kubelet" : kubelet_unit_};
  const std::string release = read_global("/proc/sys/kernel/osrelease");
  if (const auto parts = split(release, '.'); parts.size() > 1) {
    facts.kernel = (1000 * parse_number<std::uint8_t>(parts[0]).value_or(0)) +
                   parse_number<std::uint8_t>(split(parts[1], '-').front()).value_or(0);
  }
  // From Linux 6.12 only a kernel with RT_GROUP_SCHED throttles. On cgroup v2 such a kernel lets no
  // pod run in real time.
  facts.has_fair_server =
      facts.kernel >= kFirstWithFairServer && !exists(paths_.cgroupfs + "/cpu/cpu.rt_runtime_us");
  if (has_exclusive_cpus) {
    facts.numa_balancing = read_global("/proc/sys/kernel/numa_balancing");
    facts.nmi_watchdog = read_global("/proc/sys/kernel/nmi_watchdog");
    const std::string defrag = read_global("/sys/kernel/mm/transparent_hugepage/defrag");
    facts.huge_page_defrag = split(split(defrag, '[').back(), ']').front();
  }
  return facts;
}

HostIsolation IsolationReader::read(const Snapshot& snapshot) {
  const bool has_exclusive_cpus = !snapshot.ownership.in(Pool::kExclusive).empty();
  const std::string cmdline = read_value(paths_.procfs + "/cmdline").value_or("");
  HostIsolation host{read_facts(cmdline, has_exclusive_cpus)};
  const auto store = [&]<typename Value>(const char* resource,
                                         Known<Value> HostIsolation::* setting,
                                         Result<Value> read) {
    if (read) {
      host.*setting = {std::move(*read), ""};
    } else if (read.error().code == ENOENT || read.error().code == kNotVisible) {
      host.*setting = Known<Value>::unknown(read.error().message);
    } else {
      host.*setting = snapshot.isolation.*setting;
      host.errors[resource] = read.error().message;
    }
  };
  HostCgroups cgroups = host.has_cgroup_v1 || !has_exclusive_cpus
                            ? HostCgroups{}
                            : read_host_cgroups(paths_, snapshot);
  store("irq_affinity", &HostIsolation::irqs, irqs_.read(snapshot, host.kernel));
  store("default_irq_affinity", &HostIsolation::default_irq_affinity,
        read_mask(paths_.procfs + "/irq/default_smp_affinity"));
  store("irqbalance", &HostIsolation::irqbalance, read_irqbalance(paths_));
  store("workqueue", &HostIsolation::workqueue,
        read_mask(paths_.sysfs + "/devices/virtual/workqueue/cpumask"));
  store("rps", &HostIsolation::rps, read_rps_masks(paths_, has_exclusive_cpus));
  store("systemd", &HostIsolation::systemd,
        reach_of_host(read_systemd_affinity(paths_, cmdline), cgroups));
  store("nohz_full", &HostIsolation::nohz_full, read_tickless_cpus(paths_, host.can_be_tickless));
  store("isolcpus", &HostIsolation::isolcpus, read_cpu_list(paths_.cpus() + "/isolated"));
  if (host.has_fair_server) {
    host.rt_runtime = {"-1", ""};
  } else if (has_exclusive_cpus) {
    store("rt_throttling", &HostIsolation::rt_runtime, realtime_limit_.read(paths_, snapshot));
    host.rt_runtime_age = snapshot.now.monotonic - realtime_limit_.read_at();
  } else {
    host.rt_runtime = Known<std::string>::unknown("it is read only while a CPU is pinned");
  }
  host.host_cgroups = std::move(cgroups.reaching);
  host.invalid_partitions = {read_invalid_partitions(paths_, snapshot), ""};
  host.deep_idle = {idle_states_.read(snapshot), ""};
  host.needs_second_reading = irqs_.needs_second_reading() || idle_states_.needs_second_reading();
  return host;
}

}  // namespace cpuwarden
