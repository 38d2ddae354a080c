#include "agent/sources/host/cpufreq.h"

#include <cerrno>

#include "agent/base/text.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

std::string read_attribute(const HostPaths& paths, int cpu, std::string_view name) {
  return read_value(fmt::format("{}/cpufreq/{}", paths.cpu(cpu), name)).value_or("");
}

long read_khz(const HostPaths& paths, int cpu, std::string_view name) {
  return parse_number<std::int32_t>(read_attribute(paths, cpu, name)).value_or(0);
}

}  // namespace

std::string epp_path(const HostPaths& paths, int cpu) {
  return paths.cpu(cpu) + "/cpufreq/energy_performance_preference";
}

Result<std::string> read_epp(const HostPaths& paths, int cpu) {
  auto epp = read_value(epp_path(paths, cpu));
  if (!epp && epp.error().code == EINVAL) {
    return std::string(kUnnamedEpp);
  }
  if (!epp && epp.error().code == EBUSY && is_offline(paths, cpu)) {
    epp.error().code = ENOENT;
  }
  return epp;
}

Result<CpuFreq> read_cpufreq(const HostPaths& paths, int cpu) {
  auto epp = read_epp(paths, cpu);
  if (!epp) {
    return propagate(epp);
  }
  // Unlike other CPU lists, this one is separated by spaces.
  const std::string related = join(words(read_attribute(paths, cpu, "related_cpus")), ",");
  return CpuFreq{.epp = std::move(*epp),
                 .governor = read_governor(paths, cpu),
                 .hardware_max_khz = read_khz(paths, cpu, "cpuinfo_max_freq"),
                 .policy = CpuSet::parse(related).value_or(CpuSet{}) | CpuSet{cpu},
                 .driver = read_driver(paths, cpu)};
}

std::string read_governor(const HostPaths& paths, int cpu) {
  return read_attribute(paths, cpu, "scaling_governor");
}

std::string read_driver(const HostPaths& paths, int cpu) {
  return read_attribute(paths, cpu, "scaling_driver");
}

bool has_dynamic_epp(const HostPaths& paths) {
  const std::string value =
      read_value(paths.sysfs + "/devices/system/" + kDynamicEppFile).value_or("");
  return value == "enabled" || value == "1";
}

bool is_offline(const HostPaths& paths, int cpu) {
  return read_value(paths.cpu(cpu) + "/online").value_or("1") == "0";
}

CpuTuning read_tuning(const HostPaths& paths, int cpu) {
  return {.governor = read_governor(paths, cpu),
          .min_khz = read_khz(paths, cpu, "scaling_min_freq"),
          .max_khz = read_khz(paths, cpu, "scaling_max_freq"),
          .hardware_min_khz = read_khz(paths, cpu, "cpuinfo_min_freq"),
          .hardware_max_khz = read_khz(paths, cpu, "cpuinfo_max_freq"),
          .resume_latency =
              read_value(paths.cpu(cpu) + "/power/pm_qos_resume_latency_us").value_or("")};
}

}  // namespace cpuwarden
