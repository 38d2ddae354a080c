#include "agent/sources/kubelet_config/settings.h"

#include <algorithm>
#include <array>
#include <set>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

enum class Shape : std::uint8_t {
  kText,
  kSwitch,        // the flag needs no value
  kMap,           // the first use of its flag replaces the file's whole map
  kGates,         // a map whose flag merges with the file
  kReservations,  // a list, which its flag replaces too
};

struct SettingInfo {
  std::string_view name;
  std::string_view flag;
  Shape shape = Shape::kText;
  std::string_view gate;  // the feature gate that is kept of the map; "*" for all

  [[nodiscard]] constexpr std::string_view key() const {
    return gate.empty() ? name : "featureGates";
  }
};

constexpr auto kSettings = std::to_array<SettingInfo>({
    {"cpuManagerPolicy", "--cpu-manager-policy"},
    {"cpuManagerPolicyOptions", "--cpu-manager-policy-options", Shape::kMap},
    {"cpuManagerReconcilePeriod", "--cpu-manager-reconcile-period"},
    {"reservedSystemCPUs", "--reserved-cpus"},
    {"kubeReserved", "--kube-reserved", Shape::kMap},
    {"systemReserved", "--system-reserved", Shape::kMap},
    {"kubeReservedCgroup", "--kube-reserved-cgroup"},
    {"systemReservedCgroup", "--system-reserved-cgroup"},
    {"cpuCFSQuota", "--cpu-cfs-quota", Shape::kSwitch},
    {"memoryManagerPolicy", "--memory-manager-policy"},
    {"reservedMemory", "--reserved-memory", Shape::kReservations},
    {"topologyManagerPolicy", "--topology-manager-policy"},
    {"topologyManagerScope", "--topology-manager-scope"},
    {"topologyManagerPolicyOptions", "--topology-manager-policy-options", Shape::kMap},
    {"evictionHard", "--eviction-hard", Shape::kMap},
    {"featureGates", "--feature-gates", Shape::kGates, kPodLevelGate},
    {kExclusiveQuotaGate, "--feature-gates", Shape::kGates, kExclusiveQuotaGate},
    {kAllGatesSetting, "--feature-gates", Shape::kGates, "*"},
    {"failCgroupV1", "--fail-cgroupv1", Shape::kSwitch},
    {"podLogsDir", ""},
});

static_assert(std::ranges::all_of(kSettings, [](const SettingInfo& info) {
  return std::ranges::count(kKubeletConfigKeys, info.key()) == 1;
}));

using Pairs = std::map<std::string, std::string>;
using Text = Known<std::string>;

// "a=b" or "a<b".
std::pair<std::string, std::string> split_pair(std::string_view text) {
  const std::size_t sign = std::min(text.find_first_of("=<"), text.size());
  return {std::string(trim(text.substr(0, sign))),
          std::string(trim(text.substr(std::min(sign + 1, text.size()))))};
}

std::string format_pairs(const Pairs& pairs) {
  std::vector<std::string> items;
  for (const auto& [key, value] : pairs) {
    if (!value.empty()) {
      items.push_back(fmt::format("{}={}", key, value));
    }
  }
  return join(items, ",");
}

Pairs pairs_of(Json map) {
  Pairs pairs;
  for (const auto& [key, value] : map.members()) {
    pairs.emplace(key, value.text());
  }
  return pairs;
}

// An empty value deletes its key. A map that was unknown stays so, since its other keys are.
Text merged(const SettingInfo& info, const Text& base, Pairs patch, const std::string& origin) {
  if (info.shape == Shape::kGates && info.gate != "*") {
    std::erase_if(patch, [&](const auto& gate) { return gate.first != info.gate; });
  }
  if (!base.is_known() || patch.empty()) {
    return base;
  }
  patch.merge(parse_pairs(base.value()));
  return {format_pairs(patch), origin};
}

// As the flag has it: "0:memory=1Gi,hugepages-1Gi=2Gi;1:memory=2Gi".
std::string format_reservations(Json list) {
  std::vector<std::string> nodes;
  for (const Json reservation : list.items()) {
    nodes.push_back(fmt::format("{}:{}",
                                reservation["numaNode"] ? reservation["numaNode"].text() : "0",
                                format_pairs(pairs_of(reservation["limits"]))));
  }
  return join(nodes, ";");
}

Text after_member(const SettingInfo& info, const Text& before, Json value,
                  const std::string& origin) {
  if (value.is_object() && (info.shape == Shape::kMap || info.shape == Shape::kGates)) {
    return merged(info, before, pairs_of(value), origin);
  }
  if (value.is_array() && info.shape == Shape::kReservations) {
    return {format_reservations(value), origin};
  }
  // A list or a map in the wrong place is kept, so that decoding refuses it.
  return {value.is_array() || value.is_object() ? value.dump() : value.text(), origin};
}

// YAML makes a number or a boolean of what is not quoted, and the kubelet then can't decode it.
bool lacks_quotes(const SettingInfo& info, Json value) {
  const auto is_other = [](Json one) { return one && !one.is_string(); };
  return info.shape == Shape::kMap
             ? std::ranges::any_of(value.members(),
                                   [&](const auto& member) { return is_other(member.second); })
             : info.name == "reservedSystemCPUs" && is_other(value);
}

struct Argument {
  std::string flag;  // empty if it is unknown which flags these words hold
  Text value;
};

// The kubelet takes "--flag=value" and "--flag value", and underscores for dashes.
std::vector<Argument> parse_arguments(const Words& words) {
  std::vector<Argument> arguments;
  bool awaits_value = false;
  for (const Word& word : words) {
    const auto value_of = [&](const std::string& text) {
      return word.unknown_because.empty() ? Text(text, word.origin)
                                          : Text::unknown(word.unknown_because);
    };
    const std::size_t sign = word.text.find('=');
    const bool is_flag = word.text.starts_with("--");
    if (std::exchange(awaits_value, false) && !is_flag && !word.may_split) {
      arguments.back().value = value_of(word.text);
    } else if (!word.unknown_because.empty() && (!is_flag || sign == std::string::npos)) {
      arguments.push_back({"", value_of("")});
    } else if (is_flag) {
      std::string flag = word.text.substr(0, sign);
      std::ranges::replace(flag, '_', '-');
      const auto* info = std::ranges::find(kSettings, flag, &SettingInfo::flag);
      const bool is_switch = info != kSettings.end() && info->shape == Shape::kSwitch;
      const bool has_value = sign != std::string::npos;
      const std::string implied = is_switch ? "true" : "";
      arguments.push_back({flag, value_of(has_value ? word.text.substr(sign + 1) : implied)});
      awaits_value = !has_value && !is_switch;
    }
  }
  return arguments;
}

Text after_flag(const SettingInfo& info, const Text& before, const Text& value, bool is_repeated) {
  if (!value.is_known() || info.shape == Shape::kText || info.shape == Shape::kSwitch) {
    return value;
  }
  Text base = is_repeated || info.shape == Shape::kGates ? before : Text("", value.note());
  if (info.shape != Shape::kReservations) {
    return merged(info, base, parse_pairs(value.value()), value.note());
  }
  if (!base.is_known()) {
    return base;
  }
  return {base.value() + (base.value().empty() ? "" : ";") + value.value(), value.note()};
}

KubeletSettings every_setting(const Text& value) {
  KubeletSettings settings = {{kUnquotedSetting, value}};
  for (const SettingInfo& info : kSettings) {
    settings.emplace(info.name, value);
  }
  return settings;
}

}  // namespace

std::map<std::string, std::string> parse_pairs(std::string_view text) {
  Pairs pairs;
  for (const std::string_view item : split(text, ',')) {
    if (auto [key, value] = split_pair(item); !key.empty()) {
      pairs[key] = std::move(value);
    }
  }
  return pairs;
}

KubeletSettings default_settings() { return every_setting({"", "the default"}); }

KubeletSettings unknown_settings(const std::string& reason) {
  return every_setting(Text::unknown(reason));
}

void apply_document(Json configuration, const std::string& origin, bool is_drop_in,
                    KubeletSettings& settings) {
  for (const auto& [key, value] : configuration.members()) {
    for (const SettingInfo& info : kSettings) {
      if (info.key() == key) {
        Text& setting = settings[std::string(info.name)];
        // Only a missing map gets the default thresholds.
        const bool has_no_threshold =
            key == "evictionHard" && !is_drop_in && value.is_object() && value.members().empty();
        setting = has_no_threshold ? Text("memory.available=0", origin)
                                   : after_member(info, setting, value, origin);
        if (lacks_quotes(info, value)) {
          settings[kUnquotedSetting] = {std::string(key), origin};
        }
      }
    }
  }
}

void apply_flags(const Words& arguments, KubeletSettings& settings) {
  std::set<std::string_view> used;
  for (const auto& [flag, value] : parse_arguments(arguments)) {
    for (const SettingInfo& info : kSettings) {
      if (flag.empty() || flag == info.flag) {
        Text& setting = settings[std::string(info.name)];
        setting = after_flag(info, setting, value, !used.insert(info.name).second);
      }
    }
  }
}

Known<std::string> flag_value(const Words& arguments, std::string_view flag) {
  Text last("", "the default");
  for (const Argument& argument : parse_arguments(arguments)) {
    if (argument.flag.empty() || argument.flag == flag) {
      last = argument.value;
    }
  }
  return last;
}

void keep_agreed(const KubeletSettings& other, const std::string& reason,
                 KubeletSettings& settings) {
  for (auto& [name, mine] : settings) {
    const Text& theirs = other.at(name);
    if (mine.is_known() && !theirs.is(mine.value())) {
      mine = theirs.is_known() ? Text::unknown(reason) : theirs;
    }
  }
}

}  // namespace cpuwarden
