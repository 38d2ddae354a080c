#include "agent/sources/host/source.h"

#include <algorithm>
#include <cctype>
#include <memory>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/sources/common/capture.h"
#include "agent/sources/common/store_reading.h"
#include "agent/sources/host/cpufreq.h"
#include "agent/sources/host/interrupts.h"
#include "agent/sources/host/numa_memory.h"
#include "agent/sources/host/procfs.h"
#include "agent/sources/host/topology.h"

namespace cpuwarden {
namespace {

// hwloc reads the topology files, under their names before and since Linux 5.3.
constexpr auto kCpuFiles = std::to_array<std::string_view>(
    {"online", "topology/core_id", "topology/physical_package_id", "topology/core_cpus",
     "topology/package_cpus", "topology/thread_siblings", "topology/core_siblings",
     "cpufreq/related_cpus", "cpufreq/scaling_driver", "cpufreq/scaling_governor",
     "cpufreq/scaling_min_freq", "cpufreq/scaling_max_freq", "cpufreq/cpuinfo_min_freq",
     "cpufreq/cpuinfo_max_freq", "power/pm_qos_resume_latency_us"});

void copy_from_sysfs(Capture& capture, const std::string& name) {
  const std::string path = "/devices/system/" + name;
  capture.copy(capture.options.paths.sysfs + path, "sys" + path);
}

void capture_cpus(Capture& capture) {
  for (const char* list : {"online", "present", "possible", "isolated", "nohz_full"}) {
    copy_from_sysfs(capture, fmt::format("cpu/{}", list));
  }
  for (const int cpu : capture.snapshot.topology.online) {
    for (const std::string_view file : kCpuFiles) {
      copy_from_sysfs(capture, fmt::format("cpu/cpu{}/{}", cpu, file));
    }
  }
  copy_from_sysfs(capture, kDynamicEppFile);
  // A second read would interrupt each CPU again.
  for (const auto& [cpu, frequency] : capture.snapshot.cpufreq) {
    capture.tar.add_file(
        fmt::format("sys/devices/system/cpu/cpu{}/cpufreq/energy_performance_preference", cpu),
        frequency.epp + '\n');
  }
}

void capture_numa_nodes(Capture& capture) {
  const auto folders_in = [&](const std::string& name) {
    return list_folder(capture.options.paths.sysfs + "/devices/system/" + name, Listing::kFolders)
        .value_or(std::vector<FolderEntry>{});
  };
  for (const FolderEntry& node : folders_in("node")) {
    const std::string folder = "node/" + node.name;
    copy_from_sysfs(capture, folder + "/cpumap");
    copy_from_sysfs(capture, folder + "/meminfo");
    for (const FolderEntry& pool : folders_in(folder + "/hugepages")) {
      for (const char* file : {"nr_hugepages", "free_hugepages"}) {
        copy_from_sysfs(capture, fmt::format("{}/hugepages/{}/{}", folder, pool.name, file));
      }
    }
  }
}

// The table's last column names devices and drivers, so an anonymous capture keeps only the
// heading. No finding is lost, since a copy can't show a counter rising.
void capture_interrupts(Capture& capture) {
  if (const auto table = read_file(capture.options.paths.procfs + "/interrupts", 64 * kMebibyte)) {
    capture.tar.add_file("proc/interrupts",
                         capture.names.on() ? table->substr(0, table->find('\n') + 1) : *table);
  }
}

void capture_machine(Capture& capture) {
  capture_cpus(capture);
  capture.copy(capture.options.paths.cgroupfs + "/cpuset.cpus.isolated",
               "sys/fs/cgroup/cpuset.cpus.isolated");
  for (const std::string file :
       {"/uptime", "/sys/kernel/random/boot_id", "/sys/kernel/sched_rt_runtime_us"}) {
    capture.copy(capture.options.paths.procfs + file, "proc" + file);
  }
  capture.tar.add_file("proc/sys/kernel/hostname",
                       capture.names.of(NameOf::kNode, capture.snapshot.host.name) + '\n');
}

SourceReader topology_reader(const SourceOptions& options) {
  return [reader = std::make_shared<TopologyReader>(options.paths)](Snapshot& snapshot) {
    store_reading(reader->read(), snapshot.topology, snapshot.sources[Source::kTopology]);
  };
}

void read_numa(const HostPaths& paths, Snapshot& snapshot) {
  store_reading(read_numa_memory(paths), snapshot.numa_memory,
                snapshot.sources[Source::kNumaMemory]);
}

SourceReader interrupts_reader(const SourceOptions& options) {
  return [reader = InterruptReader(options.paths)](Snapshot& snapshot) mutable {
    store_reading(reader.read(snapshot.ownership.in(Pool::kExclusive)), snapshot.interrupts,
                  snapshot.sources[Source::kInterrupts]);
  };
}

// On older kernels, opening /proc/cpuinfo interrupts every busy CPU. So it is read only if a label
// makes a claim about it, and only once.
bool needs_cpuinfo(const StringMap& labels) {
  return std::ranges::any_of(labels, [](const auto& label) {
    return is_kubevirt_label(label.first) && label.first != kRealtimeLabel;
  });
}

SourceReader cpuinfo_reader(const SourceOptions& options) {
  return [paths = options.paths, has_read = false,
          limit = RealtimeLimit()](Snapshot& snapshot) mutable {
    const StringMap labels = snapshot.objects.node.value_or(NodeObject{}).labels;
    SourceStatus& status = snapshot.sources[Source::kCpuinfo];
    if (!has_read && !needs_cpuinfo(labels)) {
      status = SourceStatus::ok("not read, since no label calls for it");
    } else if (!has_read) {
      store_reading(read_cpuinfo(paths), snapshot.cpu_identity, status);
      has_read = status.state == SourceState::kOk;
    }
    if (!labels.contains(kRealtimeLabel)) {
      limit = {};  // the label comes when the limit is lifted, so an earlier reading is stale then
    } else if (const auto& runtime = limit.read(paths, snapshot)) {
      snapshot.cpu_identity.unlimited_realtime = *runtime == "-1";
    }
  };
}

void capture_cpuinfo(Capture& capture) {
  if (!needs_cpuinfo(capture.node_labels)) {
    return;
  }
  if (const auto cpu = read_cpuinfo(capture.options.paths)) {
    capture.tar.add_file("proc/cpuinfo", fmt::format("vendor_id\t: {}\nflags\t\t: {}\n",
                                                     cpu->vendor, join(cpu->flags, " ")));
  } else {
    capture.sources[Source::kCpuinfo] = SourceStatus::from(cpu.error());
  }
}

}  // namespace

Host identify_host(const SourceOptions& options) {
  Host host = read_host(options.paths);
  if (!options.node_name.empty()) {
    host.name = options.node_name;
  } else {  // as the kubelet does
    std::ranges::transform(host.name, host.name.begin(), [](char c) { return std::tolower(c); });
  }
  return host;
}

SourceModule topology_source() {
  return {.source = Source::kTopology,
          .make_reader = topology_reader,
          .capture = capture_machine,
          .advice = {Absence::kFails, "Mount the host's whole /sys."}};
}

SourceModule numa_memory_source() {
  return {
      .source = Source::kNumaMemory,
      .make_reader = stateless<read_numa>,
      .capture = capture_numa_nodes,
      .advice = {Absence::kLimits, "Mount the host's whole /sys; use a kernel with CONFIG_NUMA."}};
}

SourceModule interrupts_source() {
  return {.source = Source::kInterrupts,
          .make_detail_reader = interrupts_reader,
          .capture = capture_interrupts,
          .advice = {Absence::kLimits, "Mount the host's /proc."}};
}

SourceModule cpuinfo_source() {
  return {.source = Source::kCpuinfo,
          .make_detail_reader = cpuinfo_reader,
          .capture = capture_cpuinfo,
          .advice = {Absence::kLimits, "Mount the host's /proc."}};
}

}  // namespace cpuwarden
