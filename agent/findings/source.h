#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "agent/base/source_status.h"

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
  kIsolation,
  kKubeletDra,
  kDraCpu,
  kNri,
  kKoordinatorCpu,
  kNodes,
  kElasticQuotas,
  kResourceQuotas,
  kAutoscalers,
  kResourceClaims,
  kKueue,
  kVolcano,
  kWhereabouts,
};

struct SourceInfo {
  std::string_view name;
  bool is_optional = false;  // the source is absent by choice, so the findings that need it close
  bool is_from_api = false;
  bool hands_out_cpus = false;
  bool can_be_disabled = false;  // by --sources.disable
};

// In the order of the enumeration.
inline constexpr auto kSourceInfo = std::to_array<SourceInfo>({
    {.name = "topology"},
    {.name = "cgroups"},
    {.name = "cpufreq"},
    {.name = "kubelet_config"},
    {.name = "kubelet_cpu", .hands_out_cpus = true},
    {.name = "pod_logs"},
    {.name = "bpf", .is_optional = true},
    {.name = "pods", .is_optional = true, .is_from_api = true},
    {.name = "power", .is_optional = true, .is_from_api = true},
    {.name = "crio", .is_optional = true},
    {.name = "kubelet_memory"},
    {.name = "kubelet_device", .is_optional = true},
    {.name = "numa_memory"},
    {.name = "cni", .is_optional = true},
    {.name = "interrupts"},
    {.name = "cpuinfo"},
    {.name = "kubelet_process"},
    {.name = "isolation", .is_optional = true},
    {.name = "kubelet_dra", .is_optional = true},
    {.name = "dra_cpu", .is_optional = true, .hands_out_cpus = true},
    {.name = "nri", .is_optional = true, .hands_out_cpus = true},
    {.name = "koordinator_cpu", .is_optional = true, .is_from_api = true, .hands_out_cpus = true},
    {.name = "nodes", .is_optional = true, .is_from_api = true},
    {.name = "elastic_quotas", .is_optional = true, .is_from_api = true, .can_be_disabled = true},
    {.name = "resource_quotas", .is_optional = true, .is_from_api = true},
    {.name = "autoscalers", .is_optional = true, .is_from_api = true},
    {.name = "resource_claims", .is_optional = true, .is_from_api = true, .can_be_disabled = true},
    {.name = "kueue", .is_optional = true, .is_from_api = true, .can_be_disabled = true},
    {.name = "volcano", .is_optional = true, .is_from_api = true, .can_be_disabled = true},
    {.name = "whereabouts", .is_optional = true, .is_from_api = true, .can_be_disabled = true},
});

inline constexpr auto kSourceNames = [] {
  std::array<std::string_view, kSourceInfo.size()> names;
  std::ranges::transform(kSourceInfo, names.begin(), &SourceInfo::name);
  return names;
}();

inline const SourceInfo& info_of(Source source) {
  return kSourceInfo.at(std::to_underlying(source));
}
inline std::string_view name_of(Source source) { return info_of(source).name; }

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
  // The ledgers of CPUs are merged, so for kKubeletCpu this gives the one that speaks for them all:
  // one in error, or else one that is ok. Any other source stands for itself.
  [[nodiscard]] Source deciding_source(Source source) const {
    if (source != Source::kKubeletCpu) {
      return source;
    }
    for (std::size_t i = 0; i < all_.size(); ++i) {
      const auto other = static_cast<Source>(i);
      if (info_of(other).hands_out_cpus && !failed(source) &&
          (failed(other) || (ok(other) && !ok(source)))) {
        source = other;
      }
    }
    return source;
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
// The pods, and all that follow the node's sources.
inline constexpr auto kClusterSources = [] {
  std::array<Source, 1 + kAllSources.size() - kNodeSources.size()> sources{Source::kPods};
  std::ranges::copy(std::span(kAllSources).subspan(kNodeSources.size()), sources.begin() + 1);
  return sources;
}();

}  // namespace cpuwarden
