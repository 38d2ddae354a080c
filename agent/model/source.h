#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "agent/model/result.h"

namespace cpuwarden {

enum class Source : std::uint8_t {
  kTopology,
  kCgroups,
  kCpufreq,
  kKubeletConfig,
  kKubeletCpu,
  kPodLogs,
  kBpf,
  kPods,
  kPower,
  kCrio,
  kKubeletMemory,
  kKubeletDevice,
  kNumaMemory,
  kCni,
  kInterrupts,
  kCpuinfo,
  kKubeletProcess,
  kNodes,
  kElasticQuotas,
  kResourceQuotas,
  kAutoscalers,
};

inline constexpr auto kSourceNames = std::to_array<std::string_view>({"topology",
                                                                      "cgroups",
                                                                      "cpufreq",
                                                                      "kubelet_config",
                                                                      "kubelet_cpu",
                                                                      "pod_logs",
                                                                      "bpf",
                                                                      "pods",
                                                                      "power",
                                                                      "crio",
                                                                      "kubelet_memory",
                                                                      "kubelet_device",
                                                                      "numa_memory",
                                                                      "cni",
                                                                      "interrupts",
                                                                      "cpuinfo",
                                                                      "kubelet_process",
                                                                      "nodes",
                                                                      "elastic_quotas",
                                                                      "resource_quotas",
                                                                      "autoscalers"});

// Unreadable is not empty: only kOk lets a check that needs the source run.
enum class SourceState : std::uint8_t { kOk, kAbsent, kError };

inline constexpr auto kSourceStateNames =
    std::to_array<std::string_view>({"ok", "absent", "error"});

inline std::string_view name_of(Source source) {
  return kSourceNames.at(std::to_underlying(source));
}
inline std::string_view name_of(SourceState state) {
  return kSourceStateNames.at(std::to_underlying(state));
}

struct SourceStatus {
  SourceState state = SourceState::kAbsent;
  std::string detail;

  static SourceStatus ok(std::string detail = {}) { return {SourceState::kOk, std::move(detail)}; }
  static SourceStatus absent(std::string why) { return {SourceState::kAbsent, std::move(why)}; }
  static SourceStatus error(std::string why) { return {SourceState::kError, std::move(why)}; }
  // Absent for a file that does not exist, else an error.
  static SourceStatus from(const Error& failure);

  bool operator==(const SourceStatus&) const = default;
};

class Sources {
 public:
  SourceStatus& operator[](Source source) { return all_.at(std::to_underlying(source)); }
  const SourceStatus& operator[](Source source) const {
    return all_.at(std::to_underlying(source));
  }
  [[nodiscard]] bool ok(Source source) const { return (*this)[source].state == SourceState::kOk; }
  [[nodiscard]] bool failed(Source source) const {
    return (*this)[source].state == SourceState::kError;
  }

 private:
  std::array<SourceStatus, kSourceNames.size()> all_;
};

inline constexpr auto kAllSources = [] {
  std::array<Source, kSourceNames.size()> all{};
  for (std::size_t i = 0; i < all.size(); ++i) {
    all.at(i) = static_cast<Source>(i);
  }
  return all;
}();

inline constexpr std::span<const Source> kNodeSources =
    std::span(kAllSources).first(std::to_underlying(Source::kNodes));
inline constexpr auto kClusterSources =
    std::to_array({Source::kPods, Source::kNodes, Source::kElasticQuotas, Source::kResourceQuotas,
                   Source::kAutoscalers});

}  // namespace cpuwarden
