#include "agent/correct/cpu_quota.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/correct/cgroup_target.h"
#include "agent/correct/setting_file.h"
#include "agent/io/file.h"
#include "agent/node/checks/checks.h"
#include "agent/node/derive/cpu_quota.h"

namespace cpuwarden {
namespace {

constexpr int kFirstMinorWithoutQuotaWhenPinned = 33;

// A value is written as in cgroup v2's cpu.max.
std::string as_cpu_max(const CfsQuota& quota) {
  return quota.is_unlimited() ? fmt::format("max {}", quota.period_us)
                              : fmt::format("{} {}", quota.quota_us, quota.period_us);
}

Result<bool> kubelet_lifts_exclusive_quotas(const Snapshot& snapshot) {
  const Known<std::optional<bool>>& gate = snapshot.kubelet_config.exclusive_quota_gate;
  if (!gate.is_known()) {
    return fail(
        "the kubelet's feature gates are not known, and decide if exclusive CPUs have a quota");
  }
  const int minor = snapshot.objects.node.value_or(NodeObject{}).kubelet_minor;
  if (!gate.value() && minor == 0) {
    return fail("the kubelet's version is not known, and decides if exclusive CPUs have a quota");
  }
  return gate.value().value_or(minor >= kFirstMinorWithoutQuotaWhenPinned);
}

Result<Quantity> wanted_limit(const Finding& finding, const Pod& pod, const Snapshot& snapshot) {
  const Container* container = pod.container(finding.container);
  const PodClaims* held = find_in(snapshot.claims.pods, pod.uid);
  const bool is_pinned =
      held != nullptr && held->ledger == kKubeletCpuLedger &&
      (container != nullptr ? has_cpus_to_itself(snapshot, pod.uid, container->name)
                            : held->pod_level.empty());
  if (const auto lifts = is_pinned ? kubelet_lifts_exclusive_quotas(snapshot) : false;
      lifts != false) {
    return lifts ? Result<Quantity>(Quantity()) : propagate(lifts);
  }
  const std::vector<Quantity> allowed = container != nullptr
                                            ? allowed_cpu_limits(pod, *container, false)
                                            : allowed_cpu_limits(pod, false);
  if (std::ranges::count(allowed, allowed.front()) != std::ssize(allowed)) {
    return fail("releases of the kubelet differ on the quota of such a pod");
  }
  // Programs that the agent does not know cap pods too.
  if (allowed.front().is_zero() || finding.expected == "max") {
    return fail(
        "no limit of the pod explains this quota, so another program may have set it on purpose");
  }
  return allowed.front();
}

Result<Changes> plan_quota(const Finding& finding, const Snapshot& snapshot) {
  const Pod* pod = pod_spec(snapshot, finding.pod_uid);
  const PodCgroup* pod_cgroup = find_in(snapshot.cgroups, finding.pod_uid);
  if (pod == nullptr || pod_cgroup == nullptr || pod->resizing || pod->deleting) {
    return fail("the pod is being resized or deleted");
  }
  if (const std::string_view keeper = snapshot.claims.quota_keeper; !keeper.empty()) {
    return fail("{} may manage this pod's quota", keeper);
  }
  if (snapshot.objects.node.value_or(NodeObject{}).cpu_normalization > 1) {
    return fail("the node's CPU normalization may scale this pod's quota");
  }
  if (!snapshot.claims.is_current) {
    return fail("a ledger of CPUs can't be read");
  }
  std::string path = pod_cgroup->path;
  const CgroupDetails* details = pod_cgroup->details.get();
  if (!finding.container.empty()) {
    const auto container = container_of(finding, snapshot);
    if (!container) {
      return propagate(container);
    }
    path = (*container)->path;
    details = &(*container)->details;
  }
  const auto limit = wanted_limit(finding, *pod, snapshot);
  if (!limit || !details->quota) {
    return limit ? fail("its quota could not be read") : propagate(limit);
  }
  for (int level = 0; level < details->quota_level; ++level) {
    path.resize(path.rfind('/'));
  }
  const std::int64_t period = details->quota->period_us;
  const CfsQuota wanted{limit->is_zero() ? -1 : quota_for(limit->millis(), period), period};
  // Cgroup v1 refuses a container's quota that is above its pod's.
  const bool lowers = !wanted.is_unlimited() && (details->quota->is_unlimited() ||
                                                 wanted.quota_us < details->quota->quota_us);
  const bool is_pod = finding.container.empty();
  return Changes{
      {.target = path,
       .from = as_cpu_max(*details->quota),
       .to = as_cpu_max(wanted),
       .subject = fmt::format("{}pod {}", is_pod ? "" : "container " + finding.container + " of ",
                              pod->name.str()),
       .pod_uid = pod->uid,
       .writer = finding.writer,
       .goes_first = lowers != is_pod}};
}

Result<std::string> read_quota(const std::string& target, const HostPaths& paths) {
  const auto layout = layout_with(target, "cpu", paths);
  if (!layout) {
    return propagate(layout);
  }
  const std::string folder = layout->folder_of("cpu") + target;
  if (!layout->v1) {
    return read_value(folder + "/cpu.max");
  }
  const auto quota = read_value(folder + "/cpu.cfs_quota_us");
  const auto period = quota ? read_value(folder + "/cpu.cfs_period_us") : quota;
  return period ? fmt::format("{} {}", *quota == "-1" ? "max" : *quota, *period) : period;
}

// The file, and its new text. The period stays as it is.
std::pair<std::string, std::string> quota_write(const Change& change, const HostPaths& paths) {
  const CgroupLayout layout = layout_with(change.target, "cpu", paths).value_or(CgroupLayout{});
  const std::string folder = layout.folder_of("cpu") + change.target;
  if (!layout.v1) {
    return {folder + "/cpu.max", change.to};
  }
  const std::string quota = change.to.substr(0, change.to.find(' '));
  return {folder + "/cpu.cfs_quota_us", quota == "max" ? "-1" : quota};
}

Attempt apply_quota(const Change& change, const HostPaths& paths) {
  if (const auto layout = layout_with(change.target, "cpu", paths); !layout) {
    return failure_of(layout.error());
  }
  const auto [file, text] = quota_write(change, paths);
  return write_setting(file, text, change, [&] { return read_quota(change.target, paths); });
}

std::string spell_quota(const Change& change, const HostPaths& paths) {
  return std::apply(spell_write, quota_write(change, paths));
}

std::string describe_quota(const Change& change) {
  return fmt::format("set the CFS quota of {} from {} to {}", change.subject,
                     join(words(change.from), "/"), join(words(change.to), "/"));
}

}  // namespace

Corrector cpu_quota_corrector() {
  using enum Outcome;
  return {
      .name = "cpu-quota",
      .event_action = "SetCPUQuota",
      .kind = Kind::kCpuQuotaDrift,
      .outcomes = {kApplied, kDryRun, kReadOnly, kNotKept, kFailed, kNotNeeded},
      .check =
          [](const Snapshot& snapshot) { return call_with_parts(check_cpu_quota_drift, snapshot); },
      .describe = describe_quota,
      .spell = spell_quota,
      .file_repair = FileRepair{
          .plan = plan_quota,
          .read = read_quota,
          .apply = apply_quota,
          .needs_to_write = [](const HostPaths& paths) { return hierarchy_of("cpu", paths); },
          .needs_fresh_objects = true,
          .undoing_restores_a_fault = true}};
}

}  // namespace cpuwarden
