#include "agent/cluster/state/flat_quotas.h"

#include <algorithm>
#include <set>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/cluster/state/device_claims.h"
#include "agent/cluster/state/quota_tree.h"

namespace cpuwarden {
namespace {

bool in_scope(const ClusterPod& pod, const QuotaScope& scope) {
  if (scope.name == "Terminating" || scope.name == "NotTerminating") {
    // This scope is about activeDeadlineSeconds, not about deletion.
    return pod.has_deadline == (scope.name == "Terminating");
  }
  if (scope.name == "BestEffort" || scope.name == "NotBestEffort") {
    return pod.best_effort == (scope.name == "BestEffort");
  }
  if (scope.name == "PriorityClass") {
    const bool listed =
        std::ranges::find(scope.values, pod.priority_class.view()) != scope.values.end();
    if (scope.op == "In" || scope.op == "NotIn") {
      return listed == (scope.op == "In");
    }
    return pod.priority_class.view().empty() == (scope.op == "DoesNotExist");
  }
  return scope.name == "CrossNamespacePodAffinity" && pod.cross_namespace;
}

// What a key of a ResourceQuota sums. With no resource, it counts pods.
struct Charge {
  bool of_limits = false;
  std::string_view resource;
  bool includes_ended = false;
};

std::optional<Charge> charge_for(std::string_view key) {
  if (key == "pods" || key == "count/pods") {
    return Charge{.includes_ended = key == "count/pods"};
  }
  const bool of_limits = strip_prefix(key, "limits.");
  const bool of_requests = !of_limits && strip_prefix(key, "requests.");
  const bool is_basic = key == "cpu" || key == "memory" || key == "ephemeral-storage";
  const bool is_extended =
      key.contains('/') && !key.contains("kubernetes.io/") && !key.contains(".k8s.io/");
  if (is_basic || (!of_limits && key.starts_with("hugepages-")) || (of_requests && is_extended)) {
    return Charge{of_limits, key};
  }
  return std::nullopt;
}

Quantity charge_of(const ClusterPod& pod, const Charge& charge) {
  if (charge.resource.empty()) {
    return Quantity::from_units(1);
  }
  return charge.of_limits ? pod.amount_of(charge.resource).limited
                          : pod.requests_of(charge.resource).resized;
}

Quantity extra_charge_of(const ClusterPod& pod, const Charge& charge) {
  const OtherRequests other =
      pod.other_requests.empty() ? OtherRequests{} : pod.requests_of(charge.resource);
  return charge.of_limits ? other.more_limited : other.more_requested;
}

Quantity sum(const std::vector<const ClusterPod*>& pods, const std::optional<Charge>& charge,
             WallTime now, Quantity (*part)(const ClusterPod&, const Charge&)) {
  Quantity total;
  for (const ClusterPod* pod : pods) {
    if (charge && (charge->includes_ended ||
                   (pod->phase != PodPhase::kFinished && now <= pod->counted_until))) {
      total += part(*pod, *charge);
    }
  }
  return total;
}

std::optional<Quantity> if_set(const Resources& amounts, const std::string& resource) {
  return amounts.contains(resource) ? std::optional(amounts.at(resource)) : std::nullopt;
}

}  // namespace

void add_resource_quota_lines(const ClusterObjects& objects, WallTime now, bool knows_claims,
                              std::vector<QuotaLine>& lines) {
  for (const auto& [key, quota] : objects.resource_quotas) {
    std::vector<const ClusterPod*> pods;
    for (const ClusterPod& pod :
         std::views::values(entries_under(objects.pods, quota.ref.ns + "/"))) {
      if (std::ranges::all_of(quota.scopes,
                              [&](const QuotaScope& scope) { return in_scope(pod, scope); })) {
        pods.push_back(&pod);
      }
    }
    // A key that is not in `used` has yet to be counted by the controller.
    for (const auto& [resource, published] : quota.used) {
      const auto charge = charge_for(resource);
      if (!charge && (!knows_claims || class_counted_by(resource).empty())) {
        continue;
      }
      // A claim matches no scope. Whether it is charged to an extended resource rests on a feature
      // gate.
      const Quantity claimed = knows_claims && quota.scopes.empty()
                                   ? charge_of_claims(objects, quota.ref.ns, resource)
                                   : Quantity{};
      lines.push_back({.ledger = kResourceQuotaLedger,
                       .quota = quota.ref,
                       .resource = resource,
                       .max = if_set(quota.hard, resource),
                       .published_used = published,
                       .used = sum(pods, charge, now, charge_of) + claimed,
                       .may_be_less = charge ? claimed : Quantity{},
                       .may_be_more = sum(pods, charge, now, extra_charge_of)});
    }
  }
}

void add_plugin_quota_lines(const ClusterObjects& objects, std::vector<QuotaLine>& lines) {
  const bool koordinator = is_koordinator_in_use(objects);
  std::set<std::string_view> served;  // the controller keeps only a namespace's first
  for (const auto& [key, quota] : objects.elastic_quotas) {
    if ((koordinator && is_in_koordinators_group(quota)) || !served.insert(quota.ref.ns).second) {
      continue;
    }
    Resources used;
    for (const Resources* amounts : {&quota.min, &quota.max, &quota.used}) {
      for (const auto& [resource, amount] : *amounts) {
        used.try_emplace(resource);
      }
    }
    for (const ClusterPod& pod :
         std::views::values(entries_under(objects.pods, quota.ref.ns + "/"))) {
      for (auto& [resource, total] : used) {
        total += pod.phase == PodPhase::kRunning ? pod.requests_of(resource).simple : Quantity{};
      }
    }
    for (const auto& [resource, total] : used) {
      lines.push_back({.ledger = kElasticQuotaLedger,
                       .quota = quota.ref,
                       .resource = resource,
                       .min = if_set(quota.min, resource),
                       .max = if_set(quota.max, resource),
                       .published_used = value_in(quota.used, resource),
                       .used = total});
    }
  }
}

}  // namespace cpuwarden
