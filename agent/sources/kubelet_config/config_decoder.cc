#include "agent/sources/kubelet_config/config_decoder.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/node/state/memory.h"
#include "agent/sources/kubelet_config/settings.h"

namespace cpuwarden {
namespace {

// Go's strconv.ParseBool, and the words that YAML 1.1 adds.
Result<bool> parse_bool(const std::string& text) {
  static const std::set<std::string_view> kTrue = {"true", "True", "TRUE", "t",   "T",  "1",  "y",
                                                   "Y",    "yes",  "Yes",  "YES", "on", "On", "ON"};
  static const std::set<std::string_view> kFalse = {
      "false", "False", "FALSE", "f", "F", "0", "n", "N", "no", "No", "NO", "off", "Off", "OFF"};
  if (!kTrue.contains(text) && !kFalse.contains(text)) {
    return fail("{} is neither true nor false", excerpt(text));
  }
  return kTrue.contains(text);
}

Result<std::optional<bool>> parse_gate(const std::string& text) {
  const Result<bool> is_on = parse_bool(text);
  return is_on ? Result<std::optional<bool>>(std::optional(*is_on)) : propagate(is_on);
}

Result<std::string> keep_text(const std::string& text) { return text; }

// kubeadm writes 0s for "the default".
Result<Duration> parse_period(const std::string& text) {
  const auto period = parse_duration(text);
  return period == Duration::zero() ? kDefaultReconcilePeriod : period;
}

Result<std::set<std::string>> parse_names(const std::string& text) {
  const auto names = split(text, ',');
  return std::set<std::string>(names.begin(), names.end());
}

// An option whose value is a number or a word counts as on.
Result<std::set<std::string>> parse_options(const std::string& text) {
  std::set<std::string> names;
  for (const auto& [name, value] : parse_pairs(text)) {
    if (parse_bool(value).value_or(true)) {
      names.insert(name);
    }
  }
  return names;
}

Result<StringMap> parse_values(const std::string& text) {
  const auto pairs = parse_pairs(text);
  return StringMap(pairs.begin(), pairs.end());
}

Result<std::map<std::string, bool>> parse_gates(const std::string& text) {
  std::map<std::string, bool> gates;
  for (const auto& [name, value] : parse_pairs(text)) {
    const Result<bool> is_on = parse_bool(value);
    if (!is_on) {
      return fail("{}: {}", name, is_on.error().message);
    }
    gates[name] = *is_on;
  }
  return gates;
}

// Only CPUs, memory and huge pages take part in what the managers check.
Result<Resources> parse_amounts(const std::string& text) {
  Resources amounts;
  for (const auto& [resource, written] : parse_pairs(text)) {
    if (resource == "cpu" || resource == kMemory || PageSize::from_resource(resource)) {
      const auto amount = Quantity::parse(written);
      if (!amount) {
        return fail("{}: {}", resource, amount.error().message);
      }
      amounts[resource] = *amount;
    }
  }
  return amounts;
}

Result<std::map<int, Resources>> parse_reservations(const std::string& text) {
  std::map<int, Resources> by_node;
  for (const std::string_view reservation : split(text, ';')) {
    const auto sides = split(reservation, ':');
    const auto node = parse_number<int>(trim(sides.front()));
    if (!node || sides.size() != 2) {
      return fail("{} is not a NUMA node with its limits", excerpt(reservation));
    }
    auto limits = parse_amounts(std::string(sides.back()));
    if (!limits) {
      return propagate(limits);
    }
    by_node[*node].merge(*limits);
    if (!limits->empty()) {
      return fail("it has {} twice for NUMA node {}", limits->begin()->first, *node);
    }
  }
  return by_node;
}

// True if either is, and false only if both are.
Known<bool> either(const Known<bool>& one, const Known<bool>& other) {
  return one.is(true) || other.is(false) ? one : other;
}

// Keeps the first error, so that the fields can be listed one after another.
class SettingsDecoder {
 public:
  explicit SettingsDecoder(const KubeletSettings& settings) : settings_(settings) {}

  // `key` picks one entry of a map.
  template <typename T, typename Parse>
  Known<T> get(std::string_view name, const T& fallback, Parse parse, const std::string& key = "") {
    const Known<std::string> setting = value_in(settings_, name);
    if (!setting.is_known()) {
      return Known<T>::unknown(setting.note());
    }
    const std::string text =
        key.empty() ? setting.value() : value_in(parse_pairs(setting.value()), key);
    const Result<T> parsed = text.empty() ? Result<T>(fallback) : parse(text);
    if (!parsed && status_) {
      status_ = fail("{}: {}: {}", setting.note(), name, parsed.error().message);
    }
    return {parsed.value_or(fallback), setting.note()};
  }

  Known<bool> option(const std::string& key) {
    return get("cpuManagerPolicyOptions", false, parse_bool, key);
  }

  Known<bool> is_set(std::string_view name) {
    return get(name, false, [](const std::string& /*text*/) { return Result<bool>(true); });
  }

  [[nodiscard]] const Status& status() const { return status_; }

 private:
  const KubeletSettings& settings_;
  Status status_;
};

// A map without the key may or may not get the default, by the release and the way it was given.
Known<Quantity> memory_threshold(const Known<std::string>& eviction) {
  if (!eviction.is_known()) {
    return Known<Quantity>::unknown(eviction.note());
  }
  const auto threshold = Quantity::parse(
      eviction.is("") ? "100Mi" : value_in(parse_pairs(eviction.value()), "memory.available"));
  return threshold
             ? Known<Quantity>(*threshold, eviction.note())
             : Known<Quantity>::unknown("evictionHard does not give memory.available in bytes");
}

void add_reservations(SettingsDecoder& decoder, KubeletConfig& config) {
  const auto kube = decoder.get("kubeReserved", Resources{}, parse_amounts);
  const auto system = decoder.get("systemReserved", Resources{}, parse_amounts);
  if (!kube.is_known() || !system.is_known()) {
    const std::string& reason = (kube.is_known() ? system : kube).note();
    config.reserved_count = Known<int>::unknown(reason);
    config.reserved_amount = Known<Quantity>::unknown(reason);
    config.unallocatable = Known<Resources>::unknown(reason);
    return;
  }
  Resources sums = kube.value();
  for (const auto& [resource, amount] : system.value()) {
    sums[resource] += amount;
  }
  const std::string origin = "kubeReserved and systemReserved";
  config.reserved_count = {
      static_cast<int>(std::clamp<std::int64_t>(sums["cpu"].units(), 0, CpuSet::kLimit)), origin};
  config.reserved_amount = {sums["cpu"], origin};
  sums.erase("cpu");
  const Known<Quantity> threshold = memory_threshold(value_in(config.settings, "evictionHard"));
  sums[std::string(kMemory)] += threshold.value_or({});
  config.unallocatable = threshold.is_known() ? Known<Resources>(sums, origin)
                                              : Known<Resources>::unknown(threshold.note());
}

}  // namespace

Result<KubeletConfig> decode_config(const KubeletSettings& settings) {
  SettingsDecoder decoder(settings);
  KubeletConfig config{
      .settings = settings,
      .cpu_policy = decoder.get<std::string>("cpuManagerPolicy", "none", keep_text),
      .reserved_cpus = decoder.get("reservedSystemCPUs", CpuSet{}, CpuSet::parse),
      .reserves_cgroups =
          either(decoder.is_set("kubeReservedCgroup"), decoder.is_set("systemReservedCgroup")),
      .strict_reservation = decoder.option("strict-cpu-reservation"),
      .whole_cores_only = decoder.option("full-pcpus-only"),
      .spreads_cpus = either(decoder.option("prefer-align-cpus-by-uncorecache"),
                             either(decoder.option("distribute-cpus-across-numa"),
                                    decoder.option("distribute-cpus-across-cores"))),
      .workload_pinning = decoder.is_set(kWorkloadPinningSetting),
      .reconcile_period =
          decoder.get("cpuManagerReconcilePeriod", kDefaultReconcilePeriod, parse_period),
      .cfs_quota = decoder.get("cpuCFSQuota", true, parse_bool),
      .memory_policy = decoder.get<std::string>("memoryManagerPolicy", "None", keep_text),
      .reserved_memory =
          decoder.get("reservedMemory", std::map<int, Resources>{}, parse_reservations),
      .topology_policy = decoder.get<std::string>("topologyManagerPolicy", "none", keep_text),
      .topology_scope = decoder.get<std::string>("topologyManagerScope", "container", keep_text),
      .cpu_options = decoder.get("cpuManagerPolicyOptions", std::set<std::string>{}, parse_options),
      .topology_options =
          decoder.get("topologyManagerPolicyOptions", std::set<std::string>{}, parse_options),
      .cpu_option_values = decoder.get("cpuManagerPolicyOptions", StringMap{}, parse_values),
      .topology_option_values =
          decoder.get("topologyManagerPolicyOptions", StringMap{}, parse_values),
      .gates = decoder.get(kAllGatesSetting, std::map<std::string, bool>{}, parse_gates),
      .fails_on_cgroup_v1 = decoder.get("failCgroupV1", std::optional<bool>(), parse_gate),
      .unquoted = decoder.get<std::string>(kUnquotedSetting, "", keep_text),
      .pod_level_managers = decoder.get("featureGates", false, parse_bool, kPodLevelGate),
      .exclusive_quota_gate =
          decoder.get(kExclusiveQuotaGate, std::optional<bool>(), parse_gate, kExclusiveQuotaGate),
      .removed_at_start = decoder.get(kRemovedAtStartSetting, std::set<std::string>{}, parse_names),
      .pod_logs_dir = decoder.get<std::string>("podLogsDir", kDefaultPodLogsDir, keep_text)};
  if (value_in(settings, "featureGates").is("")) {
    config.pod_level_managers = Known<bool>::unknown(
        "the default of the gate PodLevelResourceManagers depends on the release; set it");
  }
  add_reservations(decoder, config);
  return decoder.status() ? Result<KubeletConfig>(std::move(config)) : propagate(decoder.status());
}

}  // namespace cpuwarden
