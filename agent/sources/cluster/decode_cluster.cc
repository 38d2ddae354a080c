#include "agent/sources/cluster/decode_cluster.h"

#include <algorithm>
#include <cctype>

#include "agent/base/lookup.h"
#include "agent/cluster/state/koordinator.h"
#include "agent/sources/objects/decode.h"

namespace cpuwarden {
namespace {

constexpr std::string_view kKoordinator = "quota.scheduling.koordinator.sh/";
constexpr double kDefaultTolerance = 0.1;

Status decode_into(std::initializer_list<std::pair<Json, Resources*>> lists) {
  for (const auto& [json, target] : lists) {
    auto amounts = decode_resources(json);
    if (!amounts) {
      return propagate(amounts);
    }
    *target = std::move(*amounts);
  }
  return {};
}

// Koordinator takes a malformed annotation for a missing one.
Resources resources_in(Json annotation) {
  const auto document = Document::parse(annotation.text());
  return document ? decode_resources(document->root()).value_or(Resources{}) : Resources{};
}

std::vector<std::string> texts_of(Json list) {
  std::vector<std::string> texts;
  std::ranges::transform(list.items(), std::back_inserter(texts), &Json::text);
  return texts;
}

// A metric's details are under the name of its type, begun in lower case.
Json body_of(Json metric) {
  std::string key = metric["type"].text();
  if (!key.empty()) {
    key.front() = static_cast<char>(std::tolower(key.front()));
  }
  return metric[key];
}

bool is_within(Json current, Json target, double tolerance) {
  const auto now = Quantity::parse(current.text());
  const auto goal = Quantity::parse(target.text());
  return now && goal && now->to_double() <= (1 + tolerance) * goal->to_double();
}

// The status lists metrics in the order of the spec.
bool is_calm(Json spec, Json status) {
  const auto own = Quantity::parse(spec["behavior"]["scaleUp"]["tolerance"].text());
  const double tolerance = own ? own->to_double() : kDefaultTolerance;
  const auto targets = spec["metrics"].items();
  const auto currents = status["currentMetrics"].items();
  if (targets.empty()) {  // autoscaling/v1
    return is_within(status["currentCPUUtilizationPercentage"],
                     spec["targetCPUUtilizationPercentage"], tolerance);
  }
  return std::ranges::equal(targets, currents, [&](Json wanted, Json seen) {
    return std::ranges::any_of(std::array{"averageUtilization", "averageValue", "value"},
                               [&](const char* field) {
                                 return is_within(body_of(seen)["current"][field],
                                                  body_of(wanted)["target"][field], tolerance);
                               });
  });
}

// A new name that is there already keeps its amount.
void rename_resources(Resources& amounts, bool only_batch) {
  for (const Resources old = amounts; const auto& [resource, amount] : old) {
    if ((!only_batch || resource.contains("/batch-")) &&
        amounts.try_emplace(std::string(current_name_of(resource)), amount).second) {
      amounts.erase(resource);
    }
  }
}

// Koordinator ignores a reservation that it can't parse.
Resources reserved_on(Json node) {
  const auto reservation =
      Document::parse(node["metadata"]["annotations"]["node.koordinator.sh/reservation"].text());
  if (!reservation) {
    return {};
  }
  const std::string policy = (*reservation)["applyPolicy"].text();
  auto reserved = decode_resources((*reservation)["resources"]);
  const auto cpus = CpuSet::parse((*reservation)["reservedCPUs"].text());
  if (!reserved || !cpus || (!policy.empty() && policy != "Default")) {
    return {};
  }
  if (!cpus->empty()) {
    (*reserved)["cpu"] = Quantity::from_units(cpus->size());
  }
  // koord-manager has already taken the reservation off the batch resources.
  std::erase_if(*reserved,
                [](const auto& entry) { return entry.first.starts_with("kubernetes.io/batch-"); });
  return *reserved;
}

}  // namespace

Result<Resources> decode_allocatable(const ObjectRef& /*ref*/, Json node) {
  auto allocatable = decode_resources(node["status"]["allocatable"]);
  if (allocatable) {
    const Resources reserved = reserved_on(node);
    for (auto& [resource, amount] : *allocatable) {
      amount -= std::min(amount, value_in(reserved, resource));
    }
    rename_resources(*allocatable, /*only_batch=*/false);
  }
  return allocatable;
}

Result<ElasticQuota> decode_elastic_quota(const ObjectRef& ref, Json object) {
  const Json metadata = object["metadata"];
  const auto label = [&](std::string_view key) {
    return metadata["labels"][fmt::format("{}{}", kKoordinator, key)].text();
  };
  const auto annotation = [&](std::string_view key) {
    return metadata["annotations"][fmt::format("{}{}", kKoordinator, key)];
  };
  ElasticQuota quota{.ref = ref,
                     .parent = label("parent"),
                     .lends = label("allow-lent-resource") != "false",
                     .runtime = resources_in(annotation("runtime")),
                     .weight = resources_in(annotation("shared-weight")),
                     .guaranteed = resources_in(annotation("guaranteed")),
                     .tree_total = label("is-root") == "true"
                                       ? resources_in(annotation("total-resource"))
                                       : Resources{},
                     .spares_default_tree = label("ignore-default-tree") == "true"};
  if (std::ranges::all_of(quota.weight, [](const auto& entry) { return entry.second.is_zero(); })) {
    quota.weight.clear();
  }
  if (const auto namespaces = Document::parse(annotation("namespaces").text())) {
    quota.namespaces = texts_of(namespaces->root());
  }
  for (const Json keys : {metadata["labels"], metadata["annotations"]}) {
    for (const auto& [key, value] : keys.members()) {
      quota.has_koordinator_keys = quota.has_koordinator_keys || key.starts_with(kKoordinator);
    }
  }
  const Status decoded = decode_into({{object["spec"]["min"], &quota.min},
                                      {object["spec"]["max"], &quota.max},
                                      {object["status"]["used"], &quota.used}});
  if (quota.has_koordinator_keys) {
    rename_resources(quota.min, /*only_batch=*/true);
    rename_resources(quota.max, /*only_batch=*/true);
  }
  return decoded ? Result<ElasticQuota>(std::move(quota)) : propagate(decoded);
}

Result<ResourceQuota> decode_resource_quota(const ObjectRef& ref, Json object) {
  const Json spec = object["spec"];
  ResourceQuota quota{.ref = ref};
  for (const Json scope : spec["scopes"].items()) {
    quota.scopes.push_back({.name = scope.text()});
  }
  for (const Json rule : spec["scopeSelector"]["matchExpressions"].items()) {
    quota.scopes.push_back(
        {rule["scopeName"].text(), rule["operator"].text(), texts_of(rule["values"])});
  }
  const Status decoded =
      decode_into({{spec["hard"], &quota.hard}, {object["status"]["used"], &quota.used}});
  return decoded ? Result<ResourceQuota>(std::move(quota)) : propagate(decoded);
}

Result<Autoscaler> decode_autoscaler(const ObjectRef& ref, Json object) {
  const Json spec = object["spec"];
  return Autoscaler{.ref = ref,
                    .deployment = spec["scaleTargetRef"]["kind"].text() == "Deployment"
                                      ? spec["scaleTargetRef"]["name"].text()
                                      : "",
                    .least = spec["minReplicas"].integer().value_or(1),
                    .most = spec["maxReplicas"].integer().value_or(1),
                    .desired = object["status"]["desiredReplicas"].integer().value_or(0),
                    .calm = is_calm(spec, object["status"])};
}

Result<Rollout> decode_rollout(const ObjectRef& /*ref*/, Json deployment) {
  return Rollout{.wanted = deployment["spec"]["replicas"].integer().value_or(1),
                 .running = deployment["status"]["replicas"].integer().value_or(0)};
}

}  // namespace cpuwarden
