#include "agent/sources/isolation/host_settings.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/sources/isolation/irq_steering.h"
#include "agent/sources/systemd/host_files.h"

namespace cpuwarden {
namespace {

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
  return *affinity &
         read_cpu_list(paths.cgroupfs + "/system.slice/cpuset.cpus.effective").value_or(*affinity);
}

// A kernel that can't stop its tick has no such file, and one that was not asked to says "(null)".
Result<CpuSet> read_tickless_cpus(const HostPaths& paths, std::string_view cmdline) {
  const auto text = read_value(paths.cpus() + "/nohz_full");
  if (!text && (cmdline.empty() || cmdline.contains("nohz_full"))) {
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

Result<HostIsolation> IsolationReader::read(const Snapshot& snapshot) {
  Status status;
  const auto known = [&]<typename Value>(Result<Value> read) {
    if (read) {
      return Known<Value>(std::move(*read), "");
    }
    if (read.error().code != ENOENT && read.error().code != kNotVisible) {
      status = propagate(read);
    }
    return Known<Value>::unknown(read.error().message);
  };
  const CpuSet exclusive = snapshot.ownership.in(Pool::kExclusive);
  const std::string cmdline = read_value(paths_.procfs + "/cmdline").value_or("");
  HostIsolation host{
      .irqs =
          known(read_movable_irqs(paths_, exclusive, irqs_of_pods(paths_, snapshot.device_ledger))),
      .default_irq_affinity = known(read_mask(paths_.procfs + "/irq/default_smp_affinity")),
      .irqbalance = known(read_irqbalance(paths_)),
      .workqueue = known(read_mask(paths_.sysfs + "/devices/virtual/workqueue/cpumask")),
      .rps = known(read_rps_masks(paths_, !exclusive.empty())),
      .systemd = known(read_systemd_affinity(paths_, cmdline)),
      .nohz_full = known(read_tickless_cpus(paths_, cmdline)),
      .rt_throttling = exclusive.empty()
                           ? Known<bool>::unknown("it is read only while a CPU is pinned")
                           : known(realtime_limit_.is_set(paths_, snapshot.now.monotonic)),
      .isolcpus = known(read_cpu_list(paths_.cpus() + "/isolated")),
      .invalid_partitions = {read_invalid_partitions(paths_, snapshot), ""},
      .runs_tuned = runs_tuned(paths_),
      .crio_steers_irqs =
          cmdline.contains("tuned.non_isolcpus=") && cmdline.contains("systemd.cpu_affinity=")};
  if (!status) {
    return propagate(status);
  }
  return host;
}

}  // namespace cpuwarden
