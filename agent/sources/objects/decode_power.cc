#include "agent/sources/objects/decode_power.h"

#include <algorithm>
#include <array>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/sources/objects/decode.h"

namespace cpuwarden {
namespace {

constexpr auto kGroups = std::to_array<std::string_view>(
    {"power.intel.com", "power.amdepyc.com", "power.openshift.io", kClusterPowerManager});

// Projects moved the list before they changed their group, so each place is tried in any group.
constexpr auto kListPlaces = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"spec", "workloadNodes"}, {"status", "workloadNodes"}, {"spec", "nodeInfo"}});

// A list of numbers, or a string in the kernel's format.
Result<CpuSet> decode_cpus(Json value) {
  if (!value.is_array()) {
    return CpuSet::parse(value.is_object() ? value.dump() : value.text());
  }
  std::vector<std::string> ids;
  for (const Json id : value.items()) {
    ids.push_back(id.is_string() ? id.text() : id.dump());
  }
  return CpuSet::parse(join(ids, ","));
}

Status add_reserved(Json cpus, Json profile, PowerWorkload& workload) {
  auto set = decode_cpus(cpus);
  if (!set) {
    return fail("reserved CPUs: {}", set.error().message);
  }
  workload.reserved.push_back({.cpus = std::move(*set), .profile = profile.text()});
  return {};
}

FrequencyLimit decode_limit(Json value) {
  const std::string written = value.text();
  std::string_view text = written;
  if (strip_suffix(text, "%")) {
    const auto percent = parse_number<std::uint8_t>(text);
    return percent ? FrequencyLimit{.share = *percent / 100.0} : FrequencyLimit{};
  }
  return {.offset_khz = 1000L * parse_number<std::uint16_t>(text).value_or(0)};
}

PowerProfile decode_profile(const ObjectRef& ref, Json spec) {
  const Json states = spec["pstates"] ? spec["pstates"] : spec;
  PowerProfile profile{.ref = ref,
                       .spec_name = spec["name"].text(),
                       .epp = states["epp"].text(),
                       .governor = states["governor"].text(),
                       .min = decode_limit(states["min"]),
                       .max = decode_limit(states["max"])};
  if (profile.governor.empty()) {
    profile.governor = "powersave";
  }
  // With no limits of its own, a profile of the older dialects takes them from its EPP.
  static const std::map<std::string, double> kShareByEpp = {
      {"performance", 1}, {"balance_performance", 0.75}, {"balance_power", 0.5}, {"power", 1}};
  const double* share = find_in(kShareByEpp, profile.epp);
  if (!spec["pstates"] && share != nullptr && profile.min == FrequencyLimit{} &&
      profile.max == FrequencyLimit{}) {
    profile.max = {.share = *share};
    profile.min = {.share = *share, .offset_khz = -200'000};
  }
  return profile;
}

Result<Objects> decode_shared_workload(PowerWorkload workload, Json spec) {
  workload.shared = true;
  workload.node_selector = decode_strings(spec["powerNodeSelector"]);
  const auto pools = spec["reservedCPUs"].items();
  if (!pools.empty() && !pools.front().is_object()) {  // before v2.4, a plain list
    const Status added = add_reserved(spec["reservedCPUs"], {}, workload);
    return added ? Result<Objects>({.workloads = {workload}}) : propagate(added);
  }
  for (const Json pool : pools) {
    if (const Status added = add_reserved(pool["cores"], pool["powerProfile"], workload); !added) {
      return propagate(added);
    }
  }
  return Objects{.workloads = {workload}};
}

Result<Objects> decode_workload(const ObjectRef& ref, Json object, const std::string& node) {
  PowerWorkload workload{.ref = ref, .profile = object["spec"]["powerProfile"].text()};
  if (object["spec"]["allCores"].boolean().value_or(false)) {
    return decode_shared_workload(std::move(workload), object["spec"]);
  }
  std::string its_node;
  Json ids;
  for (const auto& [part, field] : kListPlaces) {
    const Json place = object[part][field];
    if (its_node.empty()) {
      its_node = place["name"].text();
    }
    if (place["cpuIds"] && ids.items().empty()) {
      ids = place["cpuIds"];
      its_node = place["name"] ? place["name"].text() : its_node;
      workload.cpus_pointer = fmt::format("/{}/{}/cpuIds", part, field);
    }
  }
  if (its_node != node) {
    return Objects{};
  }
  auto cpus = decode_cpus(ids);
  if (!cpus) {
    return fail("cpuIds: {}", cpus.error().message);
  }
  workload.cpus = std::move(*cpus);
  return Objects{.workloads = {workload}};
}

// Missing if the manager has failed to apply it.
Json applied_profile(Json pool) {
  return pool["errors"].items().empty() ? pool["powerProfile"] : Json{};
}

// This status is the manager's output, so no pointer into it is kept.
Result<Objects> decode_node_state(const ObjectRef& ref, Json pools) {
  Objects objects;
  const auto shared_cpus = decode_cpus(pools["shared"]["cpuIDs"]);
  if (!shared_cpus) {
    return fail("cpuIDs: {}", shared_cpus.error().message);
  }
  // When the manager can't apply its config, it names the shared profile, and lists neither that
  // pool's CPUs nor the reserved ones.
  const bool lists_pools = !shared_cpus->empty() || !pools["reserved"].items().empty();
  PowerWorkload shared{.ref = ref,
                       .profile = lists_pools ? applied_profile(pools["shared"]).text() : "",
                       .shared = true};
  for (const Json config : pools["reserved"].items()) {
    for (const Json pool : config["powerProfileCPUs"].items()) {
      if (const Status added = add_reserved(pool["cpuIDs"], applied_profile(pool), shared);
          !added) {
        return propagate(added);
      }
    }
  }
  if (pools["shared"]) {
    objects.workloads.push_back(shared);
  }
  std::map<std::string, CpuSet> by_profile;
  for (const Json pod : pools["exclusive"].items()) {
    for (const Json container : pod["powerContainers"].items()) {
      const auto cpus = decode_cpus(container["cpuIDs"]);
      if (!cpus) {
        return fail("cpuIDs: {}", cpus.error().message);
      }
      // The entry of a pod that went while the manager was down stays, though its CPUs are shared
      // again.
      by_profile[container["powerProfile"].text()] |= *cpus - *shared_cpus;
    }
  }
  for (const auto& [profile, cpus] : by_profile) {
    objects.workloads.push_back({.ref = ref, .profile = profile, .cpus = cpus});
  }
  return objects;
}

}  // namespace

std::string power_state_name(const std::string& node) { return node + "-power-state"; }

bool is_power_type(const ObjectType& type) {
  return std::ranges::find(kGroups, type.group) != kGroups.end() &&
         (type.kind == "PowerWorkload" || type.kind == "PowerProfile" ||
          type.kind == "PowerNodeState");
}

std::vector<Collection> power_collections(const std::string& group, const std::string& version,
                                          const std::string& node) {
  const ObjectType profiles{group, version, "PowerProfile", "powerprofiles"};
  if (!is_power_type(profiles)) {
    return {};
  }
  if (group == kClusterPowerManager) {
    return {{profiles},
            Collection::named({group, version, "PowerNodeState", "powernodestates"},
                              power_state_name(node))};
  }
  return {{profiles}, {{group, version, "PowerWorkload", "powerworkloads"}}};
}

Result<Objects> decode_power_object(const ObjectRef& ref, Json object, const std::string& node) {
  if (!is_power_type(ref.type)) {
    return Objects{};
  }
  if (ref.type.kind == "PowerProfile") {
    return Objects{.profiles = {decode_profile(ref, object["spec"])}};
  }
  if (ref.type.kind == "PowerWorkload") {
    return decode_workload(ref, object, node);
  }
  return ref.name == power_state_name(node) ? decode_node_state(ref, object["status"]["cpuPools"])
                                            : Objects{};
}

}  // namespace cpuwarden
