// The kinds of finding. Their names appear only in input and output.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace cpuwarden {

// In alphabetical order, which is the order in which findings of one severity are listed.
enum class Kind : std::uint8_t {
  kAffinityDrift,
  kAnnotationIgnored,
  kCgroupOrphaned,
  kCheckpointInvalid,
  kCniCacheStale,
  kCoreConflict,
  kCoreIntruded,
  kCoreLeaked,
  kCoreStranded,
  kCoreUnaccounted,
  kCorrectionContested,
  kCpuQuotaDrift,
  kCpuWeightDrift,
  kCpusetDrift,
  kDeviceConflict,
  kDeviceMisplaced,
  kEppContested,
  kEppDrift,
  kHpaRunaway,
  kHugepagesDrift,
  kIpLeaked,
  kIrqOnExclusive,
  kIsolationGap,
  kKubeletDown,
  kLabelStale,
  kMemoryLeaked,
  kMemoryMisplaced,
  kPinnedThrottled,
  kPinningMissing,
  kPodContended,
  kPodStalled,
  kQuotaHeldIdle,
  kQuotaLeaked,
  kQuotaOverused,
  kQuotaRuntimeStale,
  kQuotaTreeBroken,
  kQuotaUndercounted,
  kSharedPoolLow,
  kTuningDrift,
};

// How long a fault must last before it is a finding.
enum class Grace : std::uint8_t {
  kUsual,
  kNone,
  kAtLeastAMinute,  // a pod's networks are set up one by one, before its sandbox runs
};

struct KindInfo {
  Kind kind;
  std::string_view name;
  Grace grace = Grace::kUsual;
  bool cleared_by_kubelet = false;  // a running kubelet repairs it, or its usual remedy needs one
};

// clang-format off
inline constexpr auto kKinds = std::to_array<KindInfo>({
    {.kind = Kind::kAffinityDrift, .name = "affinity_drift"},
    {.kind = Kind::kAnnotationIgnored, .name = "annotation_ignored", .grace = Grace::kNone},
    {.kind = Kind::kCgroupOrphaned, .name = "cgroup_orphaned", .cleared_by_kubelet = true},
    {.kind = Kind::kCheckpointInvalid, .name = "checkpoint_invalid"},
    {.kind = Kind::kCniCacheStale, .name = "cni_cache_stale", .grace = Grace::kAtLeastAMinute, .cleared_by_kubelet = true},
    {.kind = Kind::kCoreConflict, .name = "core_conflict"},
    {.kind = Kind::kCoreIntruded, .name = "core_intruded"},
    {.kind = Kind::kCoreLeaked, .name = "core_leaked", .cleared_by_kubelet = true},
    {.kind = Kind::kCoreStranded, .name = "core_stranded"},
    {.kind = Kind::kCoreUnaccounted, .name = "core_unaccounted", .cleared_by_kubelet = true},
    {.kind = Kind::kCorrectionContested, .name = "correction_contested", .grace = Grace::kNone},
    {.kind = Kind::kCpuQuotaDrift, .name = "cpu_quota_drift", .cleared_by_kubelet = true},
    {.kind = Kind::kCpuWeightDrift, .name = "cpu_weight_drift", .cleared_by_kubelet = true},
    {.kind = Kind::kCpusetDrift, .name = "cpuset_drift", .cleared_by_kubelet = true},
    {.kind = Kind::kDeviceConflict, .name = "device_conflict"},
    {.kind = Kind::kDeviceMisplaced, .name = "device_misplaced"},
    {.kind = Kind::kEppContested, .name = "epp_contested", .grace = Grace::kNone},
    {.kind = Kind::kEppDrift, .name = "epp_drift"},
    {.kind = Kind::kHpaRunaway, .name = "hpa_runaway"},
    {.kind = Kind::kHugepagesDrift, .name = "hugepages_drift"},
    {.kind = Kind::kIpLeaked, .name = "ip_leaked", .grace = Grace::kAtLeastAMinute, .cleared_by_kubelet = true},
    {.kind = Kind::kIrqOnExclusive, .name = "irq_on_exclusive"},
    {.kind = Kind::kIsolationGap, .name = "isolation_gap"},
    {.kind = Kind::kKubeletDown, .name = "kubelet_down"},
    {.kind = Kind::kLabelStale, .name = "label_stale"},
    {.kind = Kind::kMemoryLeaked, .name = "memory_leaked", .cleared_by_kubelet = true},
    {.kind = Kind::kMemoryMisplaced, .name = "memory_misplaced"},
    {.kind = Kind::kPinnedThrottled, .name = "pinned_throttled"},
    {.kind = Kind::kPinningMissing, .name = "pinning_missing", .cleared_by_kubelet = true},
    {.kind = Kind::kPodContended, .name = "pod_contended"},
    {.kind = Kind::kPodStalled, .name = "pod_stalled", .grace = Grace::kNone},
    {.kind = Kind::kQuotaHeldIdle, .name = "quota_held_idle"},
    {.kind = Kind::kQuotaLeaked, .name = "quota_leaked"},
    {.kind = Kind::kQuotaOverused, .name = "quota_overused"},
    {.kind = Kind::kQuotaRuntimeStale, .name = "quota_runtime_stale"},
    {.kind = Kind::kQuotaTreeBroken, .name = "quota_tree_broken"},
    {.kind = Kind::kQuotaUndercounted, .name = "quota_undercounted"},
    {.kind = Kind::kSharedPoolLow, .name = "shared_pool_low"},
    {.kind = Kind::kTuningDrift, .name = "tuning_drift"},
});
// clang-format on

constexpr const KindInfo& info_of(Kind kind) { return kKinds.at(std::to_underlying(kind)); }
constexpr std::string_view name_of(Kind kind) { return info_of(kind).name; }

inline constexpr auto kKindNames = [] {
  std::array<std::string_view, kKinds.size()> names;
  std::ranges::transform(kKinds, names.begin(), &KindInfo::name);
  return names;
}();

static_assert(std::ranges::is_sorted(kKindNames));
static_assert(std::ranges::all_of(kKinds, [](const KindInfo& info) {
  return name_of(info.kind) == info.name;
}));

inline std::optional<Kind> kind_named(std::string_view name) {
  const auto* found = std::ranges::find(kKinds, name, &KindInfo::name);
  return found != kKinds.end() ? std::optional(found->kind) : std::nullopt;
}

}  // namespace cpuwarden
