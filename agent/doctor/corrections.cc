#include <cerrno>

#include "agent/base/text.h"
#include "agent/correct/corrector_table.h"
#include "agent/correct/journal.h"
#include "agent/doctor/doctor.h"
#include "agent/node/derive/wanted_epp.h"
#include "agent/node/state/snapshot.h"
#include "agent/sources/host/cpufreq.h"

namespace cpuwarden {
namespace {

using enum Prerequisite::State;

bool writes_epp(const AgentOptions& options) {
  return options.corrects(kEppAction) && !options.dry_run;
}

Prerequisite cpufreq(const AgentOptions& options, const Snapshot& snapshot) {
  const SourceStatus& status = snapshot.sources[Source::kCpufreq];
  if (status.state == SourceState::kError) {
    return {"cpufreq", kFailed, status.detail, "Let the agent read the host's /sys."};
  }
  const CpuSet& online = snapshot.topology.online;
  const int first = online.empty() ? 0 : *online.begin();
  const std::string folder = options.paths.cpu(first) + "/cpufreq";
  const std::string driver = read_driver(options.paths, first);
  const std::string the_driver = driver.empty() ? "the driver" : "the driver " + driver;
  if (status.state == SourceState::kOk) {
    return {"cpufreq", kOk, the_driver + " has EPP"};
  }
  // One set of values serves a whole fleet, in which some nodes may be virtual machines.
  const Prerequisite::State lacking = exists(folder) && writes_epp(options) ? kFailed : kLimited;
  if (!exists(folder)) {
    return {"cpufreq", lacking, "there is no cpufreq, as is usual in virtual machines",
            "On bare metal, let the OS control P-states in the firmware's settings. Only EPP and "
            "frequencies need it."};
  }
  return {"cpufreq", lacking, the_driver + " has no EPP",
          "Turn on HWP (Intel) or CPPC (AMD) in the firmware, and boot with intel_pstate=active "
          "or amd_pstate=active."};
}

Prerequisite epp_write(const AgentOptions& options, const Snapshot& snapshot) {
  if (!snapshot.sources.ok(Source::kCpufreq)) {
    return {"epp_write", kUnused, "there is no EPP to write"};
  }
  const Status writable = may_write(epp_path(options.paths, snapshot.cpufreq.begin()->first));
  const bool read_only = !writable && writable.error().code == EROFS;
  const std::string obstacle =
      read_only ? "sysfs is mounted read-only" : (writable ? Error{} : writable.error()).message;
  if (!writes_epp(options)) {
    return {"epp_write", kUnused,
            fmt::format("only for --correct epp; {}", writable ? "sysfs is writable" : obstacle)};
  }
  if (!writable) {
    return {"epp_write", kFailed, obstacle,
            read_only ? "Mount the host's /sys writable: in a pod, without readOnly; under "
                        "systemd, without ProtectKernelTunables."
                      : "Run as root, who owns the file, and check SELinux or AppArmor."};
  }
  if (has_dynamic_epp(options.paths)) {
    return {"epp_write", kFailed, "amd-pstate's dynamic EPP is on, and refuses every write",
            "Write disabled to /sys/devices/system/cpu/amd_pstate/dynamic_epp."};
  }
  CpuSet fixed;
  for (const int cpu : snapshot.topology.online) {
    const CpuFreq now{.governor = read_governor(options.paths, cpu),
                      .driver = read_driver(options.paths, cpu)};
    if (now.governor_fixes_epp()) {
      fixed.add(cpu);
    }
  }
  if (!fixed.empty()) {
    return {"epp_write", kLimited, "the performance governor fixes EPP on " + fixed.phrase(),
            "Switch them to powersave, unless they are to stay at performance."};
  }
  if (!epp_is_declared(snapshot)) {
    return {"epp_write", kLimited, "sysfs is writable, but no EPP is declared",
            "Pass --epp.exclusive and --epp.shared."};
  }
  return {"epp_write", kOk, "sysfs is writable"};
}

Prerequisite right_to_write(std::string_view corrector, const std::vector<std::string>& paths) {
  const std::string name(corrector);
  for (const std::string& path : paths) {
    if (const Status writable = may_write(path); !writable) {
      return {name, writable.error().code == ENOENT ? kLimited : kFailed, writable.error().message,
              "Run as root, with this corrector's value in the chart or its drop-in for systemd."};
    }
  }
  return {name, kOk, "it may write " + join(paths, " and ")};
}

// The agent creates what is missing, so the nearest folder that exists decides.
Status may_keep_state_in(std::string folder) {
  auto info = file_info(folder);
  while (!info && info.error().code == ENOENT && folder != ".") {
    const std::size_t slash = folder.rfind('/');
    folder = slash == std::string::npos ? "." : folder.substr(0, std::max<std::size_t>(slash, 1));
    info = file_info(folder);
  }
  if (!info) {
    return propagate(info);
  }
  return info->is_folder ? may_write(folder) : fail("{} is not a folder", folder);
}

Prerequisite state_folder(const AgentOptions& options, const Snapshot& snapshot) {
  const std::string& folder = options.state_folder;
  const bool corrects = !options.correctors.empty() && !options.dry_run;
  if (const Status writable = may_keep_state_in(folder); !writable) {
    return {"state", corrects ? kFailed : kLimited, writable.error().message,
            fmt::format("Point --path.state at a writable folder, in a pod a hostPath, or {}.",
                        corrects ? "nothing is corrected" : "a restart forgets open findings")};
  }
  if (corrects && snapshot.host.boot_id.empty()) {
    return {"state", kFailed, "there is no boot id for the journal's records",
            "Let the agent read the host's /proc/sys/kernel/random/boot_id."};
  }
  if (const auto sound = Journal::read(folder, snapshot.host.boot_id); !sound) {
    return {"state", corrects ? kFailed : kLimited, sound.error().message,
            "Until that is done, nothing is corrected or reverted."};
  }
  if (Journal::is_held(folder)) {
    return {"state", kOk, folder + ", locked by a running agent; a second one would only audit"};
  }
  return {"state", kOk, exists(folder) ? folder : folder + " can be created"};
}

}  // namespace

Prerequisites examine_corrections(const AgentOptions& options, const Snapshot& snapshot) {
  Prerequisites all = {cpufreq(options, snapshot), epp_write(options, snapshot)};
  for (const Corrector& corrector : corrector_table()) {
    if (corrector.file_repair && options.corrects(corrector.name) && !options.dry_run) {
      all.push_back(
          right_to_write(corrector.name, corrector.file_repair->needs_to_write(options.paths)));
    }
  }
  all.push_back(state_folder(options, snapshot));
  return all;
}

}  // namespace cpuwarden
