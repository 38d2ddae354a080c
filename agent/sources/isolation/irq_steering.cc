#include "agent/sources/isolation/irq_steering.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/sources/systemd/host_files.h"
#include "agent/sources/systemd/syntax.h"

namespace cpuwarden {
namespace {

// Older kernels do not mark the interrupts that can't be moved, so the usual ones go by name. A pod
// steers those of a vfio device itself.
constexpr auto kFixedHandlers = std::to_array<const char*>(
    {"timer", "cascade", "arch_timer", "arm-pmu", "nvme*q[1-9]*", "virtio*-req*", "mpt3sas*-msix*",
     "megasas*-msix*", "mpi3mr*-msix*", "smartpqi*", "vfio-*"});

bool is_movable(const std::string& folder, const std::string& handlers) {
  struct stat mask{};
  const bool is_read_only =
      stat((folder + "/smp_affinity").c_str(), &mask) == 0 && (mask.st_mode & S_IWUSR) == 0;
  return !is_read_only && std::ranges::none_of(kFixedHandlers, [&](const char* pattern) {
    return fnmatch(pattern, handlers.c_str(), 0) == 0;
  });
}

// Where the interrupt fires now, or else where it may.
CpuSet targets_of(const std::string& folder) {
  for (const char* file : {"/effective_affinity_list", "/smp_affinity_list"}) {
    if (auto cpus = read_cpu_list(folder + file); cpus && !cpus->empty()) {
      return std::move(*cpus);
    }
  }
  return CpuSet::parse_mask(read_value(folder + "/smp_affinity").value_or("0")).value_or(CpuSet{});
}

std::map<int, std::string> handlers_in_table(const HostPaths& paths) {
  std::map<int, std::string> handlers;
  std::ignore =
      read_lines(paths.procfs + "/interrupts", 64 * kMebibyte, [&](std::string_view line) {
        line = trim(line);
        if (const auto irq = parse_number<int>(line.substr(0, line.find(':')))) {
          handlers[*irq] = line.substr(line.rfind(' ') + 1);
        }
      });
  return handlers;
}

// A copy of a node may have no cgroups of services. Then its config file is the only sign.
bool service_runs(const HostPaths& paths, const std::string& name, bool is_configured_copy) {
  for (const char* hierarchy : {"", "/systemd", "/unified"}) {
    if (const std::string slice = paths.cgroupfs + hierarchy + "/system.slice"; exists(slice)) {
      return exists(fmt::format("{}/{}.service", slice, name));
    }
  }
  return is_configured_copy;
}

void add_msi_irqs(const std::string& device, std::set<int>& irqs) {
  std::ignore = walk_folder(device + "/msi_irqs", [&](const FolderEntry& irq) {
    irqs.insert(parse_number<int>(irq.name).value_or(-1));
  });
}

}  // namespace

std::string irq_handlers(const HostPaths& paths, int irq) {
  std::vector<std::string> names;
  for (const FolderEntry& handler :
       list_folder(fmt::format("{}/irq/{}", paths.procfs, irq), Listing::kFolders)
           .value_or(std::vector<FolderEntry>{})) {
    names.push_back(handler.name);
  }
  return join(names, ",");
}

std::set<int> irqs_of_pods(const HostPaths& paths, const DeviceLedger& devices) {
  std::set<int> irqs;
  for (const auto& [device, holders] : devices) {
    if (is_pci_address(device.id)) {
      add_msi_irqs(fmt::format("{}/bus/pci/devices/{}", paths.sysfs, device.id), irqs);
    }
  }
  return irqs;
}

std::set<int> irqs_of_hidden_interfaces(const HostPaths& paths) {
  std::set<int> irqs;
  const std::string devices = paths.sysfs + "/bus/pci/devices/";
  std::ignore = walk_folder(devices, [&](const FolderEntry& device) {
    if (const auto interfaces = list_folder(devices + device.name + "/net");
        interfaces && interfaces->empty()) {
      add_msi_irqs(devices + device.name, irqs);
    }
  });
  return irqs;
}

bool runs_tuned(const HostPaths& paths) {
  return service_runs(paths, "tuned",
                      !read_value(paths.rootfs + "/etc/tuned/active_profile").value_or("").empty());
}

Result<std::vector<MovableIrq>> read_movable_irqs(const HostPaths& paths, const CpuSet& exclusive,
                                                  const std::set<int>& of_pods) {
  std::vector<MovableIrq> irqs;
  std::optional<std::map<int, std::string>> table;
  const Status walked = walk_folder(
      paths.procfs + "/irq",
      [&](const FolderEntry& entry) {
        const auto number = parse_number<int>(entry.name);
        if (!number || exclusive.empty() || of_pods.contains(*number)) {
          return;
        }
        const std::string folder = paths.procfs + "/irq/" + entry.name;
        MovableIrq irq{.number = *number, .cpus = targets_of(folder)};
        if (!irq.cpus.intersects(exclusive)) {
          return;
        }
        // An interrupt whose mask has changed moves only when it next fires.
        irq.allowed = read_cpu_list(folder + "/smp_affinity_list").value_or(irq.cpus);
        if (!irq.allowed.intersects(exclusive)) {
          return;
        }
        if (irq.name = irq_handlers(paths, *number);
            irq.name.empty()) {  // an archive drops empty folders
          irq.name = value_in(table ? *table : table.emplace(handlers_in_table(paths)), *number);
        }
        if (!irq.name.empty() && is_movable(folder, irq.name)) {
          irqs.push_back(std::move(irq));
        }
      },
      Listing::kFolders);
  if (!walked) {
    return propagate(walked);
  }
  std::ranges::sort(irqs, {}, &MovableIrq::number);
  return irqs;
}

Result<Irqbalance> read_irqbalance(const HostPaths& paths) {
  HostFiles files(paths);
  auto config = files.read("/etc/sysconfig/irqbalance");
  if (!config && config.error().code == ENOENT) {
    config = files.read("/etc/default/irqbalance");
  }
  Irqbalance irqbalance{.is_running = service_runs(paths, "irqbalance", config && files.is_copy())};
  if (!irqbalance.is_running) {
    return irqbalance;
  }
  if (!config) {
    return propagate(config);
  }
  std::map<std::string, std::string> variables;
  for (const auto& [name, value] : parse_environment_file(*config)) {
    variables[name] = value;
  }
  // The mask wins, as it does in irqbalance.
  const std::string mask = value_in(variables, "IRQBALANCE_BANNED_CPUS");
  const std::string list = value_in(variables, "IRQBALANCE_BANNED_CPULIST");
  if (!mask.empty() || variables.contains("IRQBALANCE_BANNED_CPULIST")) {
    auto banned = mask.empty() ? CpuSet::parse(list == "-" ? "" : list) : CpuSet::parse_mask(mask);
    if (!banned) {
      return fail("irqbalance's banned CPUs: {}", banned.error().message);
    }
    irqbalance.banned = std::move(*banned);
  }
  return irqbalance;
}

}  // namespace cpuwarden
