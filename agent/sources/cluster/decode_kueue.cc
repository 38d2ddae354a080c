#include <algorithm>
#include <set>

#include "agent/sources/cluster/decode_kueue.h"
#include "agent/sources/objects/decode.h"

namespace cpuwarden {
namespace {

// Operators shorten a long name when they name their pods after it.
constexpr std::size_t kSurePrefix = 20;

Status add_flavors(Json flavors, std::string_view field, FlavorAmounts& amounts) {
  for (const Json flavor : flavors.items()) {
    for (const Json resource : flavor["resources"].items()) {
      const auto amount = resource[field] ? Quantity::parse(resource[field].text()) : Quantity{};
      if (!amount) {
        return fail("{}: {}", resource["name"].text(), amount.error().message);
      }
      amounts.push_back(
          {SharedName(flavor["name"].text()), SharedName(resource["name"].text()), *amount});
    }
  }
  return {};
}

// Missing unless the condition is true.
Json condition_of(Json status, std::string_view type) {
  for (const Json condition : status["conditions"].items()) {
    if (condition["type"].text() == type && condition["status"].text() == "True") {
      return condition;
    }
  }
  return {};
}

std::int64_t count_named(Json list, const std::string& name, std::int64_t if_unset) {
  for (const Json item : list.items()) {
    if (item["name"].text() == name) {
      return std::clamp<std::int64_t>(item["count"].integer().value_or(if_unset), 0, INT32_MAX);
    }
  }
  return if_unset;
}

// Kueue counts in millicores and in whole units, and divides before it multiplies.
Quantity scaled_down(std::string_view resource, Quantity total, std::int64_t count,
                     std::int64_t left) {
  const bool is_cpu = resource == "cpu";
  const std::int64_t steps = is_cpu ? total.millis() : total.units();
  const std::int64_t charged = left < count ? steps / count * left : steps;
  return is_cpu ? Quantity::from_millis(charged) : Quantity::from_units(charged);
}

// The pod templates can't be used, since Kueue may leave out or transform their resources.
Status decode_charges(Json spec, Json status, KueueWorkload& workload) {
  std::int64_t pods = 0;
  for (const Json assignment : status["admission"]["podSetAssignments"].items()) {
    const std::string name = assignment["name"].text();
    const std::int64_t asked = count_named(spec["podSets"], name, 1);
    const std::int64_t count =
        std::clamp<std::int64_t>(assignment["count"].integer().value_or(asked), 0, INT32_MAX);
    const std::int64_t left =
        std::max<std::int64_t>(0, asked - count_named(status["reclaimablePods"], name, 0));
    const auto usage = decode_resources(assignment["resourceUsage"]);
    if (!usage) {
      return propagate(usage);
    }
    for (const auto& [resource, total] : *usage) {
      if (const Json flavor = assignment["flavors"][resource]) {
        workload.charges.push_back({SharedName(flavor.text()), SharedName(resource),
                                    scaled_down(resource, total, count, left)});
      }
    }
    pods += std::min(count, left);
    workload.has_reclaimed = workload.has_reclaimed || left < std::min(asked, count);
  }
  workload.charges.shrink_to_fit();
  workload.charged_pods = static_cast<std::int32_t>(std::min<std::int64_t>(pods, INT32_MAX));
  return {};
}

// Some jobs own their pods only through other objects, which are not watched.
void decode_owners(const std::string& ns, Json owners, KueueWorkload& workload) {
  static const std::set<std::string_view> kNamesItsPods = {
      "JAXJob", "JobSet",     "LeaderWorkerSet", "MPIJob", "PaddleJob", "PyTorchJob", "RayCluster",
      "RayJob", "RayService", "StatefulSet",     "TFJob",  "TrainJob",  "XGBoostJob"};
  for (const Json owner : owners.items()) {
    workload.owners.push_back(link_to_uid(ns, owner["uid"].text()));
    const std::string kind = owner["kind"].text();
    if (kind == "Pod" || (kind == "Job" && owner["apiVersion"].text() == "batch/v1")) {
      continue;
    }
    const bool is_named = kNamesItsPods.contains(kind) && workload.trace == PodTrace::kByOwner;
    workload.trace = is_named ? PodTrace::kByName : PodTrace::kNone;
    workload.pod_prefix = is_named ? owner["name"].text().substr(0, kSurePrefix) : "";
  }
}

// Before MultiKueue had `clusterName`, only its check's message said where a Workload went.
void decode_checks(Json status, KueueWorkload& workload) {
  bool is_elsewhere = status["clusterName"] || !status["nominatedClusterNames"].items().empty();
  for (const Json check : status["admissionChecks"].items()) {
    // An eviction sets every check back to Pending.
    workload.awaits_check =
        workload.awaits_check || (check["state"].text() != "Ready" && !workload.is_evicted);
    is_elsewhere = is_elsewhere || check["message"].text().contains("got reservation on");
  }
  workload.trace = is_elsewhere ? PodTrace::kElsewhere : workload.trace;
}

}  // namespace

Result<KueueQueue> decode_kueue_queue(const ObjectRef& ref, Json object) {
  const Json status = object["status"];
  KueueQueue queue{.cluster_queue = ref.type.kind == "LocalQueue"
                                        ? object["spec"]["clusterQueue"].text()
                                        : ref.name};
  std::vector<Status> parts;
  for (const Json group : object["spec"]["resourceGroups"].items()) {
    parts.push_back(add_flavors(group["flavors"], "nominalQuota", queue.nominal));
  }
  if (const Json reserved = status["flavorsReservation"]) {
    parts.push_back(add_flavors(reserved, "total", queue.reserved.emplace()));
  }
  // The second spelling is that of a v1beta1 LocalQueue.
  if (const Json admitted =
          status["flavorsUsage"] ? status["flavorsUsage"] : status["flavorUsage"]) {
    parts.push_back(add_flavors(admitted, "total", queue.admitted.emplace()));
  }
  const auto failed = std::ranges::find_if(parts, [](const Status& part) { return !part; });
  return failed != parts.end() ? propagate(*failed) : Result<KueueQueue>(std::move(queue));
}

Result<KueueWorkload> decode_kueue_workload(const ObjectRef& ref, Json object) {
  const Json spec = object["spec"];
  const Json status = object["status"];
  if (!condition_of(status, "QuotaReserved") || condition_of(status, "Finished") ||
      spec["active"].boolean() == false) {
    return KueueWorkload{};
  }
  KueueWorkload workload{.cluster_queue = SharedName(status["admission"]["clusterQueue"].text()),
                         .local_queue = SharedName(spec["queueName"].text()),
                         .is_admitted = static_cast<bool>(condition_of(status, "Admitted")),
                         .is_evicted = static_cast<bool>(condition_of(status, "Evicted"))};
  for (const char* type : {"QuotaReserved", "Admitted", "Evicted"}) {
    const auto time = parse_rfc3339(condition_of(status, type)["lastTransitionTime"].text());
    workload.changed = std::max(workload.changed, time.value_or(WallTime{}));
  }
  const Json metadata = object["metadata"];
  if (metadata["labels"]["kueue.x-k8s.io/concurrent-admission-parent"]) {
    workload.parent_uid = link_to_uid(ref.ns, metadata["uid"].text());
  }
  workload.is_elastic = metadata["annotations"]["kueue.x-k8s.io/elastic-job"].text() == "true";
  decode_owners(ref.ns, metadata["ownerReferences"], workload);
  decode_checks(status, workload);
  const Status charged = decode_charges(spec, status, workload);
  return charged ? Result<KueueWorkload>(std::move(workload)) : propagate(charged);
}

}  // namespace cpuwarden
