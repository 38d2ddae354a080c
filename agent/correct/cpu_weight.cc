#include "agent/correct/cpu_weight.h"

#include "agent/correct/cgroup_target.h"
#include "agent/correct/setting_file.h"
#include "agent/io/file.h"
#include "agent/node/checks/checks.h"
#include "agent/node/derive/cpu_weight.h"

namespace cpuwarden {
namespace {

Result<Changes> plan_weight(const Finding& finding, const Snapshot& snapshot) {
  const Pod* pod = pod_to_weigh(finding.pod_uid, snapshot, snapshot);
  if (pod == nullptr) {
    return fail("the pod is being resized or deleted");
  }
  if (const std::string_view keeper = snapshot.claims.quota_keeper; !keeper.empty()) {
    return fail("{} may manage this pod's weight", keeper);
  }
  if (!snapshot.claims.is_current) {
    return fail("a ledger of CPUs can't be read");
  }
  const PodCgroup& pod_cgroup = snapshot.cgroups.at(pod->uid);
  const bool is_pod = finding.container.empty();
  const auto container = is_pod ? nullptr : container_of(finding, snapshot);
  if (!container) {
    return propagate(container);
  }
  const std::vector<Quantity> requests =
      weighed_requests(*pod, is_pod ? nullptr : pod->container(finding.container));
  if (requests.front() != requests.back()) {
    return fail("releases of the kubelet differ on the weight of such a pod");
  }
  const auto& weight = is_pod ? pod_cgroup.details->weight : (*container)->details.weight;
  if (!weight) {
    return fail("its weight could not be read");
  }
  const std::vector<std::int64_t> wanted =
      weights_for(requests.front(), weight->is_in_shares, formulas_in_use(snapshot, !is_pod));
  if (wanted.size() > 1) {
    return fail(
        "this node's cgroups were weighed by two formulas, so the right weight is not known");
  }
  const std::string inner = is_pod ? "" : (*container)->path;
  return Changes{
      {.target =
           is_pod ? pod_cgroup.path : inner.substr(0, inner.find('/', pod_cgroup.path.size() + 1)),
       .from = std::to_string(weight->value),
       .to = std::to_string(wanted.front()),
       .subject = fmt::format("{}pod {}", is_pod ? "" : "container " + finding.container + " of ",
                              pod->name.str()),
       .pod_uid = pod->uid}};
}

Result<std::string> weight_file(const std::string& target, const HostPaths& paths) {
  const auto layout = layout_with(target, "cpu", paths);
  if (!layout) {
    return propagate(layout);
  }
  return layout->folder_of("cpu") + target + (layout->v1 ? "/cpu.shares" : "/cpu.weight");
}

Result<std::string> read_weight(const std::string& target, const HostPaths& paths) {
  const auto file = weight_file(target, paths);
  return file ? read_value(*file) : file;
}

Attempt apply_weight(const Change& change, const HostPaths& paths) {
  const auto file = weight_file(change.target, paths);
  return file ? write_setting(*file, change.to, change, [&] { return read_value(*file); })
              : failure_of(file.error());
}

}  // namespace

Corrector cpu_weight_corrector() {
  using enum Outcome;
  return {.name = "cpu-weight",
          .comes_with = "cpu-quota",
          .event_action = "SetCPUWeight",
          .kind = Kind::kCpuWeightDrift,
          .outcomes = {kApplied, kDryRun, kReadOnly, kNotKept, kFailed, kNotNeeded},
          .check =
              [](const Snapshot& snapshot) {
                return call_with_parts(check_cpu_weight_drift, snapshot);
              },
          .describe =
              [](const Change& change) {
                return fmt::format("set the CPU weight of {} from {} to {}", change.subject,
                                   change.from, change.to);
              },
          .spell =
              [](const Change& change, const HostPaths& paths) {
                return spell_write(weight_file(change.target, paths).value_or(""), change.to);
              },
          .file_repair =
              FileRepair{.plan = plan_weight,
                         .read = read_weight,
                         .apply = apply_weight,
                         .needs_to_write =
                             [](const HostPaths& paths) { return hierarchy_of("cpu", paths); },
                         .needs_fresh_objects = true,
                         .undoing_restores_a_fault = true}};
}

}  // namespace cpuwarden
