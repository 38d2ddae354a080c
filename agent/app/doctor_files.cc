#include "agent/app/doctor.h"
#include "agent/io/file.h"
#include "agent/model/snapshot.h"

namespace cpuwarden {
namespace {

using enum Need::State;

struct Mount {
  std::string name;
  std::string folder;
  std::string sign;  // what it holds if it is the right one
  std::string_view on_host;
};

Need examine(const Mount& mount) {
  const auto found = file_info(mount.folder + mount.sign);
  if (found) {
    return {mount.name, kOk, mount.folder};
  }
  return {mount.name, kFailed, found.error().message,
          fmt::format("Mount the host's {} under --path.rootfs, or give its place by --path.{}.",
                      mount.on_host, mount.name)};
}

struct SourceAdvice {
  Source source;
  Need::State if_absent;
  std::string_view remedy;
  std::string_view exists_only;  // for one that many nodes are right to lack
};

constexpr std::string_view kCheckKubeletFolder =
    "Check --path.kubelet, and that the agent runs as the file's owner, who is root.";

// BPF and cpufreq have more to say, and say it elsewhere.
constexpr auto kAdvice = std::to_array<SourceAdvice>({
    {Source::kTopology, kFailed, "Mount the host's whole /sys."},
    {Source::kCgroups, kFailed,
     "Start the kubelet. In a pod, mount the host's /sys/fs/cgroup: the pod's own shows no "
     "others."},
    {Source::kKubeletConfig, kLimited,
     "Let the agent read the kubelet's unit and config, or pass --kubelet.flags."},
    {Source::kKubeletProcess, kLimited,
     "Mount /var/lib/kubelet/device-plugins. Its socket tells whether the kubelet runs, and "
     "whether its config has changed since it started."},
    {Source::kKubeletCpu, kFailed, kCheckKubeletFolder},
    {Source::kKubeletMemory, kUnused, kCheckKubeletFolder, "with the kubelet's memory manager"},
    {Source::kKubeletDevice, kUnused, kCheckKubeletFolder, "with a device plugin"},
    {Source::kPodLogs, kLimited, "Let the agent list /var/log/containers, where it learns names."},
    {Source::kNumaMemory, kLimited, "Mount the host's whole /sys; use a kernel with CONFIG_NUMA."},
    {Source::kInterrupts, kLimited, "Mount the host's /proc."},
    {Source::kCpuinfo, kLimited, "Mount the host's /proc."},
    {Source::kCni, kUnused,
     "Let the agent read /var/lib/cni, or set --path.cni-cache and --path.cni-networks.",
     "where /var/lib/cni is in use and mounted"},
    {Source::kCrio, kUnused, "Let the agent read /run/crio/cpu.",
     "once CRI-O has tuned a CPU, if /run/crio/cpu is mounted"},
    {Source::kPods, kLimited,
     "The checks of pod specs need the Node and its pods: see api, and check --node-name."},
    {Source::kPower, kUnused, "See api and api_read.", "with a power manager and API access"},
});

Need examine(const SourceAdvice& advice, const SourceStatus& status) {
  Need need{std::string(name_of(advice.source)), kOk, status.detail};
  if (status.state != SourceState::kOk) {
    need.state = status.state == SourceState::kError ? kFailed : advice.if_absent;
    need.remedy = advice.remedy;
  }
  if (need.state == kUnused) {
    return {need.name, kUnused, fmt::format("exists only {}", advice.exists_only)};
  }
  return need;
}

}  // namespace

Needs examine_mounts(const Options& options, const CgroupLayout& layout) {
  const HostPaths& paths = options.paths;
  Needs needs = {examine({"sysfs", paths.sysfs, "/devices/system/cpu", "/sys"}),
                 examine({"procfs", paths.procfs, "/uptime", "/proc"}),
                 examine({"kubelet", paths.kubelet, "", "/var/lib/kubelet"}),
                 examine({"cgroupfs", paths.cgroupfs, layout.v1 ? "/cpuset" : "/cgroup.controllers",
                          "/sys/fs/cgroup"})};
  if (Need& cgroupfs = needs.back(); cgroupfs.state == kOk && !layout.live) {
    cgroupfs = {cgroupfs.name, kLimited, paths.cgroupfs + " is a copy, not this kernel's",
                "To watch a live node, point --path.rootfs at it."};
  }
  return needs;
}

Needs examine_sources(const Snapshot& snapshot) {
  Needs needs;
  for (const SourceAdvice& advice : kAdvice) {
    Need& need = needs.emplace_back(examine(advice, snapshot.sources[advice.source]));
    if (snapshot.malformed.contains(advice.source)) {
      need.remedy = "The kubelet would refuse it too; `cpuwarden preflight` says what to do.";
    } else if (advice.source == Source::kKubeletCpu && need.state == kOk) {
      need.detail = "policy " + snapshot.cpu_ledger.policy;
    }
  }
  return needs;
}

}  // namespace cpuwarden
