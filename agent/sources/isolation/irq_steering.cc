#include "agent/sources/isolation/irq_steering.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>
#include <span>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

struct TableRow {
  std::string name;
  CpuSet fired_on;
};

struct PciIrqs {
  std::set<int> of_pods;
  std::set<int> of_networks;
};

// From here on, the mask of an interrupt that can't be moved is read-only.
constexpr int kFirstThatMarksFixedIrqs = 6012;
constexpr std::size_t kLeastSpreadVectors = 4;

// These drivers never let an interrupt be moved, even if they have only one.
constexpr auto kFixedHandlers = std::to_array<const char*>(
    {"timer", "cascade", "arch_timer", "arm-pmu", "nvme*q[1-9]*", "virtio*-req*"});
// A network driver gives each CPU a queue too, and leaves them free to move.
constexpr auto kNetworkHandlers =
    std::to_array<const char*>({"*[Rr]x*", "*-tx*", "*_comp*", "*-input*", "*-output*"});

bool matches(std::span<const char* const> patterns, const std::string& name) {
  return std::ranges::any_of(
      patterns, [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; });
}

bool is_read_only(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 && (file.st_mode & S_IWUSR) == 0;
}

CpuSet mask_in(const std::string& path) {
  return CpuSet::parse_mask(read_value(path).value_or("0")).value_or(CpuSet{});
}

CpuSet allowed_cpus_in(const std::string& folder) {
  const auto list = read_cpu_list(folder + "/smp_affinity_list");
  return list ? *list : mask_in(folder + "/smp_affinity");
}

std::string_view without_queue_number(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

std::map<int, TableRow> read_table(const HostPaths& paths) {
  std::map<int, TableRow> rows;
  std::vector<int> columns;
  std::ignore =
      read_lines(paths.procfs + "/interrupts", 64 * kMebibyte, [&](std::string_view line) {
        const std::size_t colon = line.find(':');
        const auto fields = words(line.substr(colon + 1));
        const auto irq = parse_number<int>(trim(line.substr(0, colon)));
        for (std::size_t at = 0; at < fields.size(); ++at) {
          if (std::string_view field = fields[at]; !irq && strip_prefix(field, "CPU")) {
            columns.push_back(parse_number<std::uint16_t>(field).value_or(0) % CpuSet::kLimit);
          } else if (irq && at < columns.size() && parse_number<std::uint64_t>(field) > 0U) {
            rows[*irq].fired_on.add(columns[at]);
          }
        }
        if (irq && !fields.empty()) {
          rows[*irq].name = fields.back();
        }
      });
  return rows;
}

// A device plugin may have given a pod the device. Or a network plugin has moved its interface into
// the pod, which leaves its folder of interfaces empty.
PciIrqs read_pci_irqs(const HostPaths& paths, const DeviceLedger& ledger) {
  std::set<std::string> given;
  for (const auto& [device, holders] : ledger) {
    given.insert(device.id);
  }
  PciIrqs irqs;
  const std::string devices = paths.sysfs + "/bus/pci/devices/";
  std::ignore = walk_folder(devices, [&](const FolderEntry& device) {
    const auto interfaces = list_folder(devices + device.name + "/net");
    const bool is_a_pods = given.contains(device.name) || (interfaces && interfaces->empty());
    if (is_a_pods || interfaces) {
      std::ignore = walk_folder(devices + device.name + "/msi_irqs", [&](const FolderEntry& irq) {
        (is_a_pods ? irqs.of_pods : irqs.of_networks)
            .insert(parse_number<int>(irq.name).value_or(-1));
      });
    }
  });
  return irqs;
}

// One reading, which looks at the rest of the machine only once an interrupt calls for it.
class IrqScan {
 public:
  IrqScan(const HostPaths& paths, bool is_copy, IrqMemory& memory, const Snapshot& snapshot,
          int kernel)
      : paths_(paths),
        is_copy_(is_copy),
        memory_(memory),
        snapshot_(snapshot),
        exclusive_(snapshot.ownership.in(Pool::kExclusive)),
        kernel_marks_(!is_copy && kernel >= kFirstThatMarksFixedIrqs),
        earlier_counts_(std::exchange(memory.counts_outside_mask, {})) {}

  std::optional<DeviceIrq> examine(int number) {
    const std::string folder = folder_of(number);
    const auto effective = read_cpu_list(folder + "/effective_affinity_list");
    if (effective && !effective->empty() && !effective->intersects(exclusive_)) {
      return std::nullopt;
    }
    DeviceIrq irq{.number = number, .name = name_of(number), .allowed = allowed_cpus_in(folder)};
    irq.cpus = effective && !effective->empty() ? *effective : irq.allowed;
    irq.allowed = irq.allowed.empty() ? irq.cpus : irq.allowed;
    if (irq.name.empty() || !irq.cpus.intersects(exclusive_)) {
      return std::nullopt;
    }
    irq.has_fired = has_fired(irq);
    if (irq.name.starts_with("vfio-") || pci().of_pods.contains(number)) {
      irq.steering = Steering::kByItsPod;
    } else if (is_read_only(folder + "/smp_affinity") || (effective && effective->empty()) ||
               (!kernel_marks_ && looks_fixed(irq))) {
      irq.steering = Steering::kFixed;
    } else if (!irq.allowed.intersects(exclusive_)) {
      irq.steering = Steering::kStuck;
      return is_stuck(irq) ? std::optional(irq) : std::nullopt;
    }
    return irq;
  }

 private:
  [[nodiscard]] std::string folder_of(int number) const {
    return fmt::format("{}/irq/{}", paths_.procfs, number);
  }

  const PciIrqs& pci() {
    return pci_ ? *pci_ : pci_.emplace(read_pci_irqs(paths_, snapshot_.device_ledger));
  }

  // Null on a live node, whose counts the audit has read already.
  const TableRow* row_of(int number) {
    if (is_copy_ && !table_) {
      table_ = read_table(paths_);
    }
    return table_ ? find_in(*table_, number) : nullptr;
  }

  std::string name_of(int number) {
    const std::string name = irq_handlers(paths_, number);
    const TableRow* row =
        name.empty() ? row_of(number) : nullptr;  // an archive drops empty folders
    return row != nullptr ? row->name : name;
  }

  // On the exclusive CPUs that it is aimed at. Unset if the counters do not say.
  [[nodiscard]] std::optional<std::uint64_t> count_of(const DeviceIrq& irq) const {
    const std::string prefix = fmt::format("{} ", irq.number);
    std::uint64_t sum = 0;
    for (const int cpu : irq.cpus& exclusive_) {
      const CpuInterrupts* counts = find_in(snapshot_.interrupts, cpu);
      if (counts == nullptr) {
        return std::nullopt;
      }
      if (const auto own = counts->devices.lower_bound(prefix);
          own != counts->devices.end() && own->first.starts_with(prefix)) {
        sum += own->second;
      } else if (!counts->lists_all_devices) {
        return std::nullopt;
      }
    }
    return sum;
  }

  bool has_fired(const DeviceIrq& irq) {
    if (!is_copy_) {
      return count_of(irq) != 0U;
    }
    const TableRow* row = row_of(irq.number);
    return row == nullptr || row->fired_on.intersects(irq.cpus & exclusive_);
  }

  // An interrupt whose mask has changed moves when it next fires, and so counts once more at most.
  bool is_stuck(const DeviceIrq& irq) {
    if (is_copy_) {
      const TableRow* row = row_of(irq.number);
      return row != nullptr && irq.has_fired && !row->fired_on.intersects(irq.allowed);
    }
    const auto count = count_of(irq);
    const std::uint64_t* first = find_in(earlier_counts_, irq.number);
    if (first != nullptr || count) {
      memory_.counts_outside_mask[irq.number] = first != nullptr ? *first : count.value_or(0);
    }
    memory_.needs_second_reading |= first == nullptr && count > 0U;
    return first != nullptr && count > *first + 1;
  }

  bool looks_fixed(const DeviceIrq& irq) {
    if (matches(kFixedHandlers, irq.name)) {
      return true;
    }
    if (irq.allowed.covers(snapshot_.topology.online) || matches(kNetworkHandlers, irq.name) ||
        pci().of_networks.contains(irq.number) ||
        !mask_in(folder_of(irq.number) + "/affinity_hint").empty()) {
      return false;
    }
    const auto [known, is_new] = memory_.is_spread.try_emplace(
        fmt::format("{} {} {}", irq.number, irq.name, irq.allowed.str()));
    return known->second = is_new ? is_spread(irq) : known->second;
  }

  // The kernel gives each vector of a device that it manages its own share of the CPUs.
  bool is_spread(const DeviceIrq& irq) {
    if (masks_by_device_.empty()) {
      std::ignore = walk_folder(paths_.procfs + "/irq", [&](const FolderEntry& entry) {
        if (const auto number = parse_number<int>(entry.name)) {
          const std::string name = name_of(*number);
          masks_by_device_[std::string(without_queue_number(name))].push_back(
              allowed_cpus_in(folder_of(*number)));
        }
      });
    }
    CpuSet covered = irq.allowed;
    std::size_t vectors = 1;
    for (const CpuSet& mask : masks_by_device_[std::string(without_queue_number(irq.name))]) {
      if (!mask.intersects(covered) && 2 * mask.size() <= snapshot_.topology.online.size()) {
        covered |= mask;
        ++vectors;
      }
    }
    return vectors >= kLeastSpreadVectors || covered.covers(snapshot_.topology.online);
  }

  const HostPaths& paths_;
  bool is_copy_;
  IrqMemory& memory_;
  const Snapshot& snapshot_;
  CpuSet exclusive_;
  bool kernel_marks_;
  std::map<int, std::uint64_t> earlier_counts_;
  std::optional<PciIrqs> pci_;
  std::optional<std::map<int, TableRow>> table_;
  std::map<std::string, std::vector<CpuSet>> masks_by_device_;
};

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

Result<std::vector<DeviceIrq>> IrqReader::read(const Snapshot& snapshot, int kernel) {
  memory_.needs_second_reading = false;
  if (memory_.is_spread.size() > CpuSet::kLimit) {
    memory_.is_spread.clear();
  }
  IrqScan scan(paths_, is_copy_, memory_, snapshot, kernel);
  const bool has_exclusive_cpus = !snapshot.ownership.in(Pool::kExclusive).empty();
  std::vector<DeviceIrq> irqs;
  const Status walked = walk_folder(
      paths_.procfs + "/irq",
      [&](const FolderEntry& entry) {
        const auto number = has_exclusive_cpus ? parse_number<int>(entry.name) : std::nullopt;
        if (auto irq = number ? scan.examine(*number) : std::nullopt) {
          irqs.push_back(std::move(*irq));
        }
      },
      Listing::kFolders);
  if (!walked) {
    return propagate(walked);
  }
  std::ranges::sort(irqs, {}, &DeviceIrq::number);
  return irqs;
}

}  // namespace cpuwarden
