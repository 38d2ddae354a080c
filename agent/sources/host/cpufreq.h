#pragma once

#include <string>

#include "agent/io/host_paths.h"
#include "agent/node/state/machine.h"

namespace cpuwarden {

// Stands for a value that amd-pstate has no name for, and so refuses to show.
inline constexpr std::string_view kUnnamedEpp = "unnamed";

std::string epp_path(const HostPaths& paths, int cpu);

// On Intel, reading EPP interrupts the CPU that is asked about.
Result<std::string> read_epp(const HostPaths& paths, int cpu);
// Includes read_epp(). Fails with ENOENT if the CPU has no EPP, or is offline.
Result<CpuFreq> read_cpufreq(const HostPaths& paths, int cpu);
// Unlike reading EPP, this interrupts no CPU. Empty if unknown.
std::string read_governor(const HostPaths& paths, int cpu);
std::string read_driver(const HostPaths& paths, int cpu);
bool is_offline(const HostPaths& paths, int cpu);

// Unlike reading EPP, this interrupts no CPU.
CpuTuning read_tuning(const HostPaths& paths, int cpu);

// Under /sys/devices/system. While dynamic EPP is on, amd-pstate refuses every write of EPP.
inline constexpr const char* kDynamicEppFile = "cpu/amd_pstate/dynamic_epp";
bool has_dynamic_epp(const HostPaths& paths);

}  // namespace cpuwarden
