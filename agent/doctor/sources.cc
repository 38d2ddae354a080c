#include "agent/doctor/doctor.h"
#include "agent/io/file.h"
#include "agent/node/derive/blindness.h"
#include "agent/node/state/snapshot.h"
#include "agent/sources/source_table.h"

namespace cpuwarden {
namespace {

using enum Prerequisite::State;

struct Mount {
  std::string name;
  std::string folder;
  std::string marker;  // a file that exists only if the right folder is mounted
  std::string_view on_host;
};

Prerequisite examine(const Mount& mount) {
  const auto found = file_info(mount.folder + mount.marker);
  if (found) {
    return {mount.name, kOk, mount.folder};
  }
  return {mount.name, kFailed, found.error().message,
          fmt::format("Mount the host's {} under --path.rootfs, or give its place by --path.{}.",
                      mount.on_host, mount.name)};
}

Prerequisite examine(const SourceModule& module, const Sources& sources, const Snapshot& snapshot) {
  const std::string name(name_of(module.source));
  const DoctorAdvice& advice = module.advice;
  const auto& [state, detail] = sources[module.source];
  if (state == SourceState::kOk) {
    return {name, kOk, advice.describe != nullptr ? advice.describe(snapshot) : detail};
  }
  if (snapshot.malformed.contains(module.source)) {
    return {name, kFailed, detail,
            "The kubelet would refuse it too; `cpuwarden preflight` says what to do."};
  }
  if (state == SourceState::kAbsent && advice.absence == Absence::kNormal) {
    return {name, kUnused, fmt::format("exists only {}", advice.exists_only)};
  }
  const bool only_limits = state == SourceState::kAbsent && advice.absence == Absence::kLimits;
  return {name, only_limits ? kLimited : kFailed, detail, std::string(advice.remedy)};
}

}  // namespace

Prerequisites examine_mounts(const SourceOptions& options, const CgroupLayout& layout) {
  const HostPaths& paths = options.paths;
  Prerequisites prerequisites = {
      examine({"sysfs", paths.sysfs, "/devices/system/cpu", "/sys"}),
      examine({"procfs", paths.procfs, "/uptime", "/proc"}),
      examine({"kubelet", paths.kubelet, "", "/var/lib/kubelet"}),
      examine({"cgroupfs", paths.cgroupfs, layout.v1 ? "/cpuset" : "/cgroup.controllers",
               "/sys/fs/cgroup"})};
  if (Prerequisite& cgroupfs = prerequisites.back(); cgroupfs.state == kOk && !layout.live) {
    cgroupfs = {cgroupfs.name, kLimited, paths.cgroupfs + " is a copy, not this kernel's",
                "To watch a live node, point --path.rootfs at it."};
  }
  return prerequisites;
}

Prerequisites examine_sources(const Snapshot& snapshot) {
  Prerequisites prerequisites;
  for (const Sources sources = reported_sources(snapshot);
       const SourceModule& module : source_table()) {
    prerequisites.push_back(examine(module, sources, snapshot));
  }
  return prerequisites;
}

}  // namespace cpuwarden
