// Builds up the kubelet's settings as the kubelet does: its file, then drop-ins, then flags.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/io/json.h"
#include "agent/node/state/kubelet_config.h"
#include "agent/sources/systemd/unit.h"

namespace cpuwarden {

// Each gate is a setting of its own, so that it is unknown in settings that were saved without it.
inline constexpr const char* kExclusiveQuotaGate = "DisableCPUQuotaWithExclusiveCPUs";
inline constexpr const char* kPodLevelGate = "PodLevelResourceManagers";

inline constexpr const char* kAllGatesSetting = "allFeatureGates";

// Settings that no config file has.
inline constexpr const char* kUnquotedSetting = "unquoted";
inline constexpr const char* kRemovedAtStartSetting = "removedAtStart";
inline constexpr const char* kWorkloadPinningSetting = "workloadPinning";

// Every setting at its default, and every setting unknown.
KubeletSettings default_settings();
KubeletSettings unknown_settings(const std::string& reason);

// Applies a KubeletConfiguration as a JSON merge patch: maps merge by key, and null deletes.
void apply_document(Json configuration, const std::string& origin, bool is_drop_in,
                    KubeletSettings& settings);
void apply_flags(const Words& arguments, KubeletSettings& settings);
// Of a flag that takes a value and is not in the config file, such as --config. Empty if unset.
Known<std::string> flag_value(const Words& arguments, std::string_view flag);

// Keeps the settings on which two possible ways to start the kubelet agree.
void keep_agreed(const KubeletSettings& other, const std::string& reason,
                 KubeletSettings& settings);

// "a=1,b<2" as a map.
std::map<std::string, std::string> parse_pairs(std::string_view text);

}  // namespace cpuwarden
