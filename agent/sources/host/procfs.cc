#include "agent/sources/host/procfs.h"

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/node/state/snapshot.h"
#include "agent/sources/cgroups/cgroup_layout.h"

namespace cpuwarden {

Host read_host(const HostPaths& paths) {
  Host host{.name = read_value(paths.procfs + "/sys/kernel/hostname").value_or(""),
            .boot_id = read_value(paths.procfs + "/sys/kernel/random/boot_id").value_or("")};
  const std::string uptime = read_value(paths.procfs + "/uptime").value_or("");
  if (const auto seconds = parse_number<std::uint32_t>(split(uptime, '.').front())) {
    host.uptime = std::chrono::seconds(*seconds);
  }
  host.has_cgroup_v1 = detect_cgroup_layout(paths.cgroupfs).value_or(CgroupLayout{}).v1;
  return host;
}

Result<CpuIdentity> read_cpuinfo(const HostPaths& paths) {
  const auto text = read_file(paths.procfs + "/cpuinfo");
  if (!text) {
    return propagate(text);
  }
  CpuIdentity identity;
  for (const std::string_view line :
       split(std::string_view(*text).substr(0, text->find("\n\n")), '\n')) {
    const auto sides = split(line, ':');
    if (trim(sides.front()) == "vendor_id") {
      identity.vendor = trim(sides.back());
    } else if (trim(sides.front()) == "flags") {
      for (const std::string_view flag : words(sides.back())) {
        identity.flags.emplace(flag);
      }
    }
  }
  return identity;
}

const Result<std::string>& RealtimeLimit::read(const HostPaths& paths, const AuditContext& audit) {
  const Instant now = audit.now.monotonic;
  if (!runtime_ || !read_at_ || now - *read_at_ >= 1h || *read_at_ < audit.reread_at) {
    runtime_ = read_value(paths.procfs + "/sys/kernel/sched_rt_runtime_us");
    read_at_ = now;
  }
  return runtime_;
}

}  // namespace cpuwarden
