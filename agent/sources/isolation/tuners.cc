#include "agent/sources/isolation/tuners.h"

#include "agent/io/file.h"
#include "agent/sources/systemd/unit.h"

namespace cpuwarden {
namespace {

// A copy of a node may have no cgroups of services. Then its config file is the only sign.
bool service_runs(const HostPaths& paths, const std::string& name, bool is_configured_copy) {
  for (const char* hierarchy : {"", "/systemd", "/unified"}) {
    if (const std::string slice = paths.cgroupfs + hierarchy + "/system.slice"; exists(slice)) {
      return exists(fmt::format("{}/{}.service", slice, name));
    }
  }
  return is_configured_copy;
}

}  // namespace

bool runs_tuned(const HostPaths& paths) {
  return service_runs(paths, "tuned",
                      !read_value(paths.rootfs + "/etc/tuned/active_profile").value_or("").empty());
}

// As irqbalance 1.9.5 does: the mask beats the list, an empty value is none, and a value that it
// can't parse bans nothing.
Result<Irqbalance> read_irqbalance(const HostPaths& paths) {
  HostFiles files(paths);
  const std::string usual_file = files.find("/etc/sysconfig/irqbalance")
                                     ? "/etc/sysconfig/irqbalance"
                                     : "/etc/default/irqbalance";
  Irqbalance irqbalance{
      .is_running = service_runs(paths, "irqbalance", files.is_copy() && files.find(usual_file))};
  if (!irqbalance.is_running) {
    return irqbalance;
  }
  const auto service =
      load_service("irqbalance", files,
                   fmt::format("[Service]\nEnvironmentFile={}\nExecStart=irqbalance", usual_file));
  if (!service) {
    return propagate(service);
  }
  // A pod does not see the packaged defaults, which come first and ban nothing.
  if (!service->unread_environment.empty() && service->last_environment_file.empty()) {
    return std::unexpected(Error{service->unread_environment, kNotVisible});
  }
  irqbalance.file = service->last_environment_file;
  const std::string mask = service->variable("IRQBALANCE_BANNED_CPUS").value_or("");
  const std::string list = service->variable("IRQBALANCE_BANNED_CPULIST").value_or("");
  irqbalance.bans_by_mask = !mask.empty();
  if (!mask.empty() || !list.empty()) {
    const auto banned = mask.empty() ? CpuSet::parse(list) : CpuSet::parse_mask(mask);
    irqbalance.banned = banned.value_or(CpuSet{});
    if (!banned && list != "-") {  // OpenShift writes that for none
      irqbalance.rejected = mask.empty() ? list : mask;
    }
  }
  return irqbalance;
}

}  // namespace cpuwarden
