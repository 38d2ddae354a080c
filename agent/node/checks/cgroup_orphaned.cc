#include "agent/base/lookup.h"
#include "agent/node/checks/checks.h"
#include "agent/node/derive/liveness.h"

namespace cpuwarden {
namespace {

Finding describe_orphan(const std::string& uid, const std::string& path, bool has_tasks,
                        const CpuState& state) {
  Finding finding{.subject = uid,
                  .cpus = value_in(state.ownership.pinned_by_pod, uid),
                  .object = path,
                  .message = fmt::format(
                      "Pod {} is gone from the API, and its cgroup is still there, {}",
                      state.names.pod(uid).str(), has_tasks ? "with running tasks" : "empty")};
  finding.name_pod(uid, state.names);
  return finding;
}

}  // namespace

void check_cgroup_orphaned(const CpuState& state, FindingCollector& findings) {
  for (const auto& [uid, cgroup] : state.cgroups) {
    if (is_orphan(state, uid)) {
      findings.add(describe_orphan(uid, cgroup.path, cgroup.has_tasks, state));
    }
  }
}

}  // namespace cpuwarden
