#include "agent/correct/workload_repair.h"

#include "agent/io/json_writer.h"
#include "agent/kube/decode.h"
#include "agent/kube/queries.h"
#include "agent/model/lookup.h"
#include "agent/model/power.h"
#include "agent/model/snapshot.h"
#include "agent/model/text.h"

namespace cpuwarden {
namespace {

constexpr int kMostAttempts = 8;

// A failed `test` gives 422; a write that loses a race inside the server gives 409.
bool is_conflict(const Error& error) { return error.code == 409 || error.code == 422; }

Status confirm_same_boot(const WorkloadRepair& repair, Api& api) {
  const auto node = api.call({.path = object_path({.type = kNodeType, .name = repair.node})});
  if (!node) {
    return pass_on(node);
  }
  if (repair.boot_id.empty() || (*node)["status"]["nodeInfo"]["bootID"].text() != repair.boot_id) {
    return fail("the bootID of Node {} is not this machine's; check --node-name", repair.node);
  }
  return {};
}

Result<std::map<std::string, Pod>> list_pods(const std::string& node, Api& api) {
  std::map<std::string, Pod> pods;
  const Status listed = list_all(api, Collection::pods_on(node), [&](Json item) -> Status {
    const auto pod = decode_pod(item);
    if (!pod) {
      return pass_on(pod);
    }
    pods[pod->uid] = *pod;
    return {};
  });
  if (!listed) {
    return pass_on(listed);
  }
  return pods;
}

// A holder that the API does not vouch for keeps its CPUs, unless the kernel showed it dead.
CpuSet removable(const WorkloadRepair& repair, const PowerWorkload& workload,
                 const std::map<std::string, Pod>& pods, const CpuLedger& ledger) {
  CpuSet cpus = repair.cpus & workload.cpus;
  for (const auto& [uid, held] : ledger.pods) {
    const Pod* pod = find_in(pods, uid);
    const bool unfinished = pod != nullptr && pod->phase != PodPhase::kFinished;
    if (unfinished || !repair.dead_pods.contains(uid)) {
      cpus -= held.all();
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

// What it removed.
Result<CpuSet> attempt(const WorkloadRepair& repair, Api& api, const LedgerReader& read_ledger) {
  const auto object = api.call({.path = object_path(repair.workload)});
  if (!object) {
    return object.error().code == 404 ? Result<CpuSet>{} : pass_on(object);
  }
  const auto decoded = decode_for_node(repair.workload.type, object->root(), repair.node);
  const auto pods = decoded ? list_pods(repair.node, api) : pass_on(decoded);
  const auto ledger = pods ? read_ledger() : pass_on(pods);
  if (!ledger) {
    return pass_on(ledger);
  }
  if (!allows_writes(ledger->checksum)) {
    return fail("the kubelet's checkpoint has a bad checksum; see `cpuwarden preflight`");
  }
  if (decoded->workloads.empty() || decoded->workloads.front().cpus_pointer.empty()) {
    return CpuSet{};  // it is no longer this node's
  }
  const PowerWorkload& workload = decoded->workloads.front();
  CpuSet cpus = removable(repair, workload, *pods, *ledger);
  if (cpus.empty()) {
    return cpus;
  }
  const auto patched =
      send_patch(workload, patch_without(cpus, workload.cpus_pointer, object->root()), api);
  return patched ? Result<CpuSet>(cpus) : pass_on(patched);
}

}  // namespace

bool is_repairable(const PowerWorkload& workload, const Snapshot& snapshot) {
  return snapshot.objects_are_live && !workload.cpus_pointer.empty() &&
         snapshot.ownership.reserved.is_known();
}

std::vector<WorkloadRepair> plan_repairs(const Snapshot& snapshot,
                                         const std::vector<Finding>& open) {
  std::vector<WorkloadRepair> repairs;
  for (const Source source :
       {Source::kPods, Source::kPower, Source::kKubeletCpu, Source::kCgroups}) {
    if (!snapshot.sources.ok(source)) {
      return repairs;
    }
  }
  for (const PowerWorkload& workload : snapshot.objects.workloads) {
    WorkloadRepair repair{
        .workload = workload.ref, .node = snapshot.host.name, .boot_id = snapshot.host.boot_id};
    for (const Finding& finding : open) {
      if (finding.counts() && finding.kind == "core_leaked" &&
          finding.subject == subject_of(workload)) {
        repair.cpus = finding.cpus & unowned_cpus(snapshot, workload);
      }
    }
    if (repair.cpus.empty() || !is_repairable(workload, snapshot)) {
      continue;
    }
    for (const auto& [uid, held] : snapshot.cpu_ledger.pods) {
      if (liveness_of(snapshot, uid) == Liveness::kDead) {
        repair.dead_pods.insert(uid);
      }
    }
    repairs.push_back(std::move(repair));
  }
  return repairs;
}

Correction describe(const WorkloadRepair& repair, Outcome outcome, std::string cause) {
  return {.action = std::string(kWorkloadAction),
          .outcome = outcome,
          .cpus = repair.cpus,
          .from = repair.workload.str(),
          .cause = std::move(cause)};
}

Correction repair_workload(const WorkloadRepair& repair, Api& api,
                           const LedgerReader& read_ledger) {
  const Status same_boot = confirm_same_boot(repair, api);
  Result<CpuSet> removed = same_boot ? attempt(repair, api, read_ledger) : pass_on(same_boot);
  for (int tries = 1; !removed && is_conflict(removed.error()) && tries < kMostAttempts; ++tries) {
    removed = attempt(repair, api, read_ledger);
  }
  if (!removed) {
    return describe(repair, removed.error().code == 403 ? Outcome::kReadOnly : Outcome::kFailed,
                    removed.error().message);
  }
  if (removed->empty()) {
    return describe(repair, Outcome::kNotNeeded);
  }
  Correction done = describe(repair, Outcome::kApplied);
  done.cpus = *removed;
  return done;
}

}  // namespace cpuwarden
