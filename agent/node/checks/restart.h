// Would the kubelet start now, with the config now on disk, and keep its running pods?
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

struct Refusal {
  std::string reason;
  bool of_config = false;  // then deleting the checkpoint would not help
};

// A refusal holds whatever the unknown settings are. All else that may go wrong is a doubt.
struct RestartVerdict {
  std::string_view ledger;
  std::string file;
  std::vector<Refusal> refusals;
  std::vector<std::string> doubts;
  std::vector<std::string> unjudged;

  void refuse(std::string reason) { refusals.push_back({std::move(reason)}); }
  void refuse_config(std::string reason) { refusals.push_back({std::move(reason), true}); }
  // True if the setting is known. If not, that is recorded as a doubt.
  template <typename T>
  bool knows(const Known<T>& setting, std::string_view name) {
    if (!setting.is_known()) {
      doubts.push_back(fmt::format("{} is unknown: {}", name, setting.note()));
    }
    return setting.is_known();
  }
  [[nodiscard]] std::string advice() const;
};

inline constexpr std::string_view kAdmissionLedger = "kubelet_admission";
inline constexpr int kOldestKnownMinor = 27;
inline constexpr int kNewestKnownMinor = 37;

// The minor versions that the next kubelet may have, the oldest first. Never empty.
std::vector<int> next_releases(const CpuState& state, const KubeletState& kubelet,
                               const MemoryState& memory_state);
// Refuses what holds for each of them, and doubts what holds for some.
void refuse_by_release(const std::vector<int>& releases, bool (*holds)(int minor),
                       std::string reason, RestartVerdict& verdict);

std::vector<RestartVerdict> judge_restart(const Snapshot& snapshot);

RestartVerdict validate_config(const CpuState& state, const KubeletState& kubelet,
                               const MemoryState& memory_state);
RestartVerdict validate_resource_files(const CpuState& state, const KubeletState& kubelet,
                                       const MemoryState& memory_state,
                                       const ResourceFileState& files);
// A kubelet that starts admits its running pods again.
RestartVerdict validate_running_pods(const Snapshot& snapshot);
RestartVerdict validate_cpu_checkpoint(const CpuState& state, const KubeletState& kubelet);
RestartVerdict validate_memory_checkpoint(const PodState& state, const KubeletState& kubelet,
                                          const MemoryState& memory_state);
RestartVerdict validate_dra_checkpoint(const PodState& state, const KubeletState& kubelet,
                                       const NeighbourState& neighbours);

// Whether the kubelet's unit is known to delete this checkpoint before each start.
bool is_removed_at_start(const AuditContext& state, const KubeletState& kubelet,
                         std::string_view file);

// What both managers check first.
struct CheckpointHead {
  Source source;
  std::string_view policy;
  Checksum checksum;
  bool has_pod_entries;
  std::string_view config_field;
  Known<std::string> KubeletConfig::* configured_policy;
};

// The settings of the next start. All are unknown while their source is in error.
const KubeletConfig& next_config(const AuditContext& state, const KubeletState& kubelet);
// True if the kubelet would load the file, and go on to check it against its policy.
bool validate_head(const CheckpointHead& head, const PodState& state, const KubeletState& kubelet,
                   RestartVerdict& verdict);
// Must come last. If the kubelet's unit may delete the file, the refusals become doubts.
void discount_if_removed(const AuditContext& state, const KubeletState& kubelet,
                         RestartVerdict& verdict);

}  // namespace cpuwarden
