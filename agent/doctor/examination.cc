#include "agent/doctor/examination.h"

#include "agent/doctor/doctor.h"
#include "agent/kube/queries.h"
#include "agent/node/state/snapshot.h"
#include "agent/sources/objects/collections.h"

namespace cpuwarden {
namespace {

Prerequisite examine_node_condition(Api* api, const std::string& node) {
  using enum Prerequisite::State;
  const std::string name = "api_condition";
  if (api == nullptr) {
    return {name, kFailed, "--node-condition needs the live API",
            "Give the agent API access, or pass --node-condition off."};
  }
  const Right right{"patch", kNodeType, "status", node};
  const auto allowed = has_right(*api, right);
  if (!allowed) {
    return {name, kLimited, "not known: " + allowed.error().message,
            "Ask with `kubectl auth can-i --list`, as the agent's account."};
  }
  return *allowed ? Prerequisite{name, kOk, "granted on nodes/status"}
                  : Prerequisite{name, kFailed, "may not " + right.str(),
                                 "Grant that in the agent's ClusterRole, or pass "
                                 "--node-condition off."};
}

}  // namespace

Prerequisites examine_rights(const AgentOptions& options, Api* api, const std::string& node) {
  Prerequisites rights = examine_api(options, api, node);
  const bool is_silent = api != nullptr && rights.front().state != Prerequisite::State::kOk;
  if (options.keeps_node_condition && !is_silent) {
    rights.push_back(examine_node_condition(api, node));
  }
  return rights;
}

std::vector<PrerequisiteGroup> examine_node(const AgentOptions& options, const Snapshot& snapshot,
                                            const CgroupLayout& layout, Prerequisites rights) {
  const Snapshot* running = options.is_resident ? &snapshot : nullptr;
  Prerequisites bpf = examine_bpf(options, BpfEnvironment::detect(), layout, running);
  std::ranges::move(examine_hypervisor(options, options.paths), std::back_inserter(bpf));
  return {{"mounts", examine_mounts(options, layout)},
          {"bpf", std::move(bpf)},
          {"api", std::move(rights)},
          {"sources", examine_sources(snapshot)},
          {"settings", examine_settings(snapshot)},
          {"corrections", examine_corrections(options, snapshot)}};
}

}  // namespace cpuwarden
