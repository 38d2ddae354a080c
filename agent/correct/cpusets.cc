#include "agent/correct/cpusets.h"

#include <cerrno>

#include "agent/correct/cgroup_target.h"
#include "agent/correct/setting_file.h"
#include "agent/io/file.h"
#include "agent/node/checks/checks.h"
#include "agent/node/derive/crio.h"
#include "agent/node/derive/liveness.h"

namespace cpuwarden {
namespace {

Result<CpuSet> promised_cpus(const std::string& uid, const std::string& container,
                             const Snapshot& snapshot) {
  const CpuClaims& claims = snapshot.claims;
  if (!claims.is_current || !claims.allows_writes) {
    return fail("a ledger of CPUs can't be read, or its checksum is wrong");
  }
  const Confinement given = claims.confinement_of(uid, container);
  CpuSet cpus = given.cpus & snapshot.topology.online;
  if (claims.rivals.contains(uid) || cpus.intersects(snapshot.ownership.in(Pool::kConflict))) {
    return fail("two owners disagree about these CPUs");
  }
  if (!claims.lagging_keeper.empty()) {
    return fail("{} sets the cpusets on this node, and its ledger may lag", claims.lagging_keeper);
  }
  const Pod* pod = find_in(snapshot.objects.pods, uid);
  const auto under_crio = crio_container(snapshot, uid, container);
  if ((under_crio && under_crio->has_shared_cpus()) ||
      (pod != nullptr && may_be_a_management_pod(*pod, snapshot.kubelet_config))) {
    return fail("CRI-O gives it reserved CPUs that no ledger lists");
  }
  // The kernel would cut the reserved CPUs out again where an operator keeps all pods off them.
  if (const PodCgroup* cgroup = find_in(snapshot.cgroups, uid);
      cgroup != nullptr && !cgroup->ancestors.empty() && !cgroup->ancestors.back().cpus.empty()) {
    cpus -= snapshot.ownership.reserved.value_or({}) - cgroup->ancestors.back().cpus;
  }
  if (given.leeway != Leeway::kNone) {
    return fail("its ledger allows it more than one cpuset");
  }
  if (cpus.empty()) {
    return fail("there is no CPU to give it");
  }
  return cpus;
}

// A Guaranteed container that has lost its entry is still on the CPUs that it was given.
bool should_be_pinned(const Finding& finding, const Snapshot& snapshot) {
  const Pod* pod = pod_spec(snapshot, finding.pod_uid);
  if (pod == nullptr) {
    return snapshot.ownership.pinned_by_pod.contains(finding.pod_uid) &&
           finding.severity != Severity::kCritical;
  }
  const Container* container = pod->container(finding.container);
  return pod->guaranteed && container != nullptr &&
         value_in(container->requests, "cpu").millis() % 1000 == 0;
}

Result<Changes> plan_cpuset(const Finding& finding, const Snapshot& snapshot) {
  if (finding.resource != "cpus") {
    return fail("a write to cpuset.mems would move the container's memory");
  }
  if (finding.container.empty()) {
    return fail("the cause is a cgroup above the containers, whose cpuset no ledger gives");
  }
  const auto cpus = promised_cpus(finding.pod_uid, finding.container, snapshot);
  const auto cgroup = cpus ? container_of(finding, snapshot) : propagate(cpus);
  if (!cgroup) {
    return propagate(cgroup);
  }
  if (const Pod* pod = pod_spec(snapshot, finding.pod_uid);
      pod != nullptr && (pod->resizing || pod->deleting)) {
    return fail("the pod is being resized or deleted");
  }
  if (snapshot.claims.entry(finding.pod_uid, finding.container) == nullptr &&
      snapshot.claims.shared_ledger == kKubeletCpuLedger && should_be_pinned(finding, snapshot)) {
    return fail("the ledger may have lost its entry, and the repair would unpin it");
  }
  return Changes{{.target = (*cgroup)->path,
                  .cpus = *cpus,
                  .from = (*cgroup)->cpus.value_or(CpuSet{}).str(),
                  .to = cpus->str(),
                  .subject = fmt::format("container {} of pod {}", finding.container,
                                         snapshot.names.pod(finding.pod_uid).str()),
                  .pod_uid = finding.pod_uid,
                  .container = finding.container,
                  .writer = finding.writer}};
}

std::string wanted_cpuset(const Change& made, const Snapshot& snapshot) {
  const auto cpus = promised_cpus(made.pod_uid, made.container, snapshot);
  return cpus && !is_gone(liveness_of(snapshot, made.pod_uid)) ? cpus->str() : made.to;
}

Result<std::string> read_effective_cpus(const std::string& target, const HostPaths& paths) {
  const auto layout = layout_with(target, "cpuset", paths);
  if (!layout) {
    return propagate(layout);
  }
  const auto cpus = read_cpu_list(
      layout->cpuset + target + (layout->v1 ? "/cpuset.effective_cpus" : "/cpuset.cpus.effective"));
  if (!cpus && cpus.error().code == ENOENT && exists(layout->cpuset + target)) {
    return fail(
        "the cpuset controller is off there; add it to the parent's cgroup.subtree_control");
  }
  return cpus ? Result<std::string>(cpus->str()) : propagate(cpus);
}

std::string cpuset_file(const Change& change, const HostPaths& paths) {
  return layout_with(change.target, "cpuset", paths).value_or(CgroupLayout{}).cpuset +
         change.target + "/cpuset.cpus";
}

Attempt apply_cpuset(const Change& change, const HostPaths& paths) {
  if (CpuSet::parse(change.to).value_or(CpuSet{}).empty()) {
    return {.cause = "an empty cpuset is never written"};
  }
  if (const auto layout = layout_with(change.target, "cpuset", paths); !layout) {
    return failure_of(layout.error());
  }
  return write_setting(cpuset_file(change, paths), change.to, change,
                       [&] { return read_effective_cpus(change.target, paths); });
}

std::string describe_cpuset(const Change& change) {
  return fmt::format("set the cpuset of {} from {} to {}", change.subject, change.from, change.to);
}

}  // namespace

Corrector cpuset_corrector() {
  using enum Outcome;
  return {.name = "cpusets",
          .event_action = "SetCpuset",
          .kind = Kind::kCpusetDrift,
          .outcomes = {kApplied, kDryRun, kReadOnly, kNotKept, kFailed, kNotNeeded},
          .check = [](const Snapshot& snapshot) { return check_cpuset_drift(snapshot, snapshot); },
          .describe = describe_cpuset,
          .spell =
              [](const Change& change, const HostPaths& paths) {
                return spell_write(cpuset_file(change, paths), change.to);
              },
          .file_repair =
              FileRepair{.plan = plan_cpuset,
                         .read = read_effective_cpus,
                         .apply = apply_cpuset,
                         .needs_to_write =
                             [](const HostPaths& paths) { return hierarchy_of("cpuset", paths); },
                         .wanted_now = wanted_cpuset,
                         .undoing_restores_a_fault = true}};
}

}  // namespace cpuwarden
