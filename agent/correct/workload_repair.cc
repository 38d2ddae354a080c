#include "agent/correct/workload_repair.h"

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/json_writer.h"
#include "agent/kube/queries.h"
#include "agent/node/state/snapshot.h"
#include "agent/sources/objects/collections.h"
#include "agent/sources/objects/decode.h"
#include "agent/sources/source_table.h"

namespace cpuwarden {
namespace {

constexpr int kMostAttempts = 8;

// A failed `test` gives 422; a write that loses a race inside the server gives 409.
bool is_conflict(const Error& error) { return error.code == 409 || error.code == 422; }

Status confirm_same_boot(const WorkloadRepair& repair, Api& api) {
  const auto node = api.call({.path = object_path({.type = kNodeType, .name = repair.node})});
  if (!node) {
    return propagate(node);
  }
  if (repair.boot_id.empty() || (*node)["status"]["nodeInfo"]["bootID"].text() != repair.boot_id) {
    return fail("the bootID of Node {} is not this machine's; check --node-name", repair.node);
  }
  return {};
}

Result<std::map<std::string, Pod>> list_pods(const std::string& node, Api& api) {
  std::map<std::string, Pod> pods;
  const Status listed = list_all(api, pods_on(node), [&](Json item) -> Status {
    const auto pod = decode_pod(item);
    if (!pod) {
      return propagate(pod);
    }
    pods[pod->uid] = *pod;
    return {};
  });
  if (!listed) {
    return propagate(listed);
  }
  return pods;
}

// A holder that the API does not vouch for keeps its CPUs, unless the kernel showed it dead.
CpuSet removable(const WorkloadRepair& repair, const PowerWorkload& workload,
                 const std::map<std::string, Pod>& pods, const CpuClaims& claims) {
  CpuSet cpus = repair.cpus & workload.cpus;
  for (const auto& [uid, held] : claims.pods) {
    const Pod* pod = find_in(pods, uid);
    const bool unfinished = pod != nullptr && pod->phase != PodPhase::kFinished;
    if (unfinished || !repair.dead_pods.contains(uid)) {
      cpus -= held.all();
    }
  }
  // A ledger that is in no file is not among the claims that were read again.
  for (const SourceModule& module : source_table()) {
    if (module.cpus_in_pod == nullptr || !repair.sources.ok(module.source)) {
      continue;
    }
    for (const auto& [uid, pod] : pods) {
      cpus -= pod.phase != PodPhase::kFinished ? module.cpus_in_pod(pod) : CpuSet{};
    }
  }
  return cpus;
}

std::string patch_without(const CpuSet& cpus, const std::string& pointer, Json object) {
  Json list = object;
  for (const std::string_view key : split(std::string_view(pointer).substr(1), '/')) {
    list = list[key];
  }
  std::vector<std::string> kept;
  for (const Json id : list.items()) {
    if (!cpus.contains(parse_number<int>(id.text()).value_or(-1))) {
      kept.push_back(id.dump());
    }
  }
  return json_array({JsonObject()
                         .text("op", "test")
                         .text("path", "/metadata/resourceVersion")
                         .text("value", object["metadata"]["resourceVersion"].text())
                         .str(),
                     JsonObject()
                         .text("op", "replace")
                         .text("path", pointer)
                         .raw("value", json_array(kept))
                         .str()});
}

Result<Document> send_patch(const PowerWorkload& workload, std::string patch, Api& api) {
  const Request request{.method = "PATCH",
                        .path = object_path(workload.ref),
                        .content_type = "application/json-patch+json",
                        .body = std::move(patch)};
  if (workload.cpus_pointer.starts_with("/status/")) {
    Request to_status = request;
    to_status.path += "/status";
    // The main path drops a change of status silently, unless the type has no such subresource.
    if (auto answer = api.call(to_status); answer || answer.error().code != 404) {
      return answer;
    }
  }
  return api.call(request);
}

// Returns the CPUs that were removed.
Result<CpuSet> remove_ids(const WorkloadRepair& repair, Api& api, const ClaimsReader& read_claims) {
  const auto object = api.call({.path = object_path(repair.workload)});
  if (!object) {
    return object.error().code == 404 ? Result<CpuSet>{} : propagate(object);
  }
  const auto decoded = decode_for_node(repair.workload.type, object->root(), repair.node);
  const auto pods = decoded ? list_pods(repair.node, api) : propagate(decoded);
  const auto claims = pods ? read_claims() : propagate(pods);
  if (!claims) {
    return propagate(claims);
  }
  if (!claims->allows_writes) {
    return fail(
        "a checkpoint of the kubelet's is missing or has a bad checksum; see `cpuwarden "
        "preflight`");
  }
  if (decoded->workloads.empty() || decoded->workloads.front().cpus_pointer.empty()) {
    return CpuSet{};  // the PowerWorkload is no longer this node's
  }
  const PowerWorkload& workload = decoded->workloads.front();
  CpuSet cpus = removable(repair, workload, *pods, *claims);
  if (cpus.empty()) {
    return cpus;
  }
  const auto patched =
      send_patch(workload, patch_without(cpus, workload.cpus_pointer, object->root()), api);
  return patched ? Result<CpuSet>(cpus) : propagate(patched);
}

}  // namespace

Attempt repair_workload(const WorkloadRepair& repair, Api& api, const ClaimsReader& read_claims) {
  const Status same_boot = confirm_same_boot(repair, api);
  Result<CpuSet> removed = same_boot ? remove_ids(repair, api, read_claims) : propagate(same_boot);
  for (int tries = 1; !removed && is_conflict(removed.error()) && tries < kMostAttempts; ++tries) {
    removed = remove_ids(repair, api, read_claims);
  }
  if (!removed) {
    return {removed.error().code == 403 ? Outcome::kReadOnly : Outcome::kFailed,
            removed.error().message};
  }
  return removed->empty() ? Attempt{Outcome::kNotNeeded}
                          : Attempt{.outcome = Outcome::kApplied, .cpus = *removed};
}

}  // namespace cpuwarden
