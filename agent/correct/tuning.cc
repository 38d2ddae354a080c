#include "agent/correct/tuning.h"

#include <fnmatch.h>

#include <algorithm>
#include <cerrno>

#include "agent/base/text.h"
#include "agent/correct/setting_file.h"
#include "agent/io/file.h"
#include "agent/node/checks/checks.h"
#include "agent/node/derive/crio.h"
#include "agent/node/derive/ownership.h"
#include "agent/node/derive/stalls/budget.h"

namespace cpuwarden {
namespace {

// A target is the file's usual path, and its value is a list of CPUs whatever the file's format.
constexpr const char* kDefaultIrqMask = "/proc/irq/default_smp_affinity";
constexpr const char* kWorkqueueMask = "/sys/devices/virtual/workqueue/cpumask";
constexpr auto kTargetPatterns = std::to_array<const char*>(
    {"/proc/irq/*/smp_affinity_list", kDefaultIrqMask, kWorkqueueMask,
     "/sys/class/net/*/queues/*/rps_cpus", "/proc/sys/net/core/rps_default_mask"});

struct Mask {
  std::string target;
  std::string subject;
  CpuSet cpus;
  std::string write_key;  // in Writes::tuning
};

Result<std::vector<Mask>> masks_of(std::string_view resource, const HostIsolation& host) {
  if (const std::string* error = find_in(host.errors, resource)) {
    return fail("{}", *error);
  }
  std::vector<Mask> masks;
  if (resource == "irq_affinity") {
    for (const DeviceIrq& irq : host.irqs.value_or({})) {
      if (irq.is_gap()) {
        masks.push_back({fmt::format("/proc/irq/{}/smp_affinity_list", irq.number),
                         fmt::format("IRQ {} ({})", irq.number, irq.name), irq.allowed,
                         std::to_string(irq.number)});
      }
    }
  } else if (resource == "default_irq_affinity") {
    masks = {{kDefaultIrqMask, "new interrupts", host.default_irq_affinity.value_or({}), "irq"}};
  } else if (resource == "workqueue") {
    masks = {{kWorkqueueMask, "unbound workqueues", host.workqueue.value_or({}), "workqueue"}};
  } else if (resource == "rps") {
    for (const auto& [path, cpus] : host.rps.value_or({})) {
      masks.push_back({path, "RPS in " + path, cpus, "rps"});
    }
  } else {
    return fail("this setting is not a mask that the agent can put back when the pod goes");
  }
  return masks;
}

Status refuse_other_tuners(std::string_view resource, const Snapshot& snapshot) {
  const HostIsolation& host = snapshot.isolation;
  // OpenShift runs TuneD in a pod.
  if (host.runs_tuned || std::ranges::any_of(snapshot.names.pods, [](const auto& pod) {
        return pod.second.ns == "openshift-cluster-node-tuning-operator" &&
               pod.second.name.starts_with("tuned-");
      })) {
    return fail("TuneD runs here and owns these masks; name the CPUs in its profile");
  }
  const bool is_about_irqs = resource.ends_with("irq_affinity");
  const auto has_irqs_steered = [](const CrioContainer& container) {
    return container.pod.has_runtime_class && container.pod.has_annotation_under(kIrqAnnotation);
  };
  if (host.crio_steers_irqs ||
      (is_about_irqs && std::ranges::any_of(crio_containers(snapshot), has_irqs_steered))) {
    return fail("CRI-O steers interrupts here; give the pod {}: disable", kIrqAnnotation);
  }
  if (resource == "irq_affinity" && host.irqbalance.value_or({.is_running = true}).is_running) {
    return fail("irqbalance runs here and would move them back; ban the CPUs in its settings");
  }
  if (resource == "irq_affinity" && snapshot.sources.failed(Source::kKubeletDevice)) {
    return fail("the kubelet's device checkpoint can't be read, so a device may be a pod's");
  }
  return {};
}

bool knows_owners(const Snapshot& snapshot) {
  return snapshot.claims.is_current && snapshot.claims.allows_writes &&
         snapshot.sources.ok(Source::kCgroups) && snapshot.sources.ok(Source::kTopology);
}

Result<Changes> plan_masks(const Finding& finding, const Snapshot& snapshot) {
  const auto masks = masks_of(finding.resource, snapshot.isolation);
  const Status allowed = masks ? refuse_other_tuners(finding.resource, snapshot) : propagate(masks);
  if (!allowed) {
    return propagate(allowed);
  }
  const CpuSet housekeeping = housekeeping_cpus(snapshot);
  if (!knows_owners(snapshot) || housekeeping.empty()) {
    return fail("no CPU is known to be free for the host's work");
  }
  Changes changes;
  for (const Mask& mask : *masks) {
    if (mask.cpus.intersects(finding.cpus)) {
      // The kernel may pick any CPU that is left, so none may be pinned or isolated.
      const CpuSet rest = mask.cpus - quiet_cpus(snapshot);
      changes.push_back(
          {.target = mask.target,
           .cpus = mask.cpus - rest,
           .from = mask.cpus.str(),
           .to = (rest.intersects(snapshot.topology.online) ? rest : housekeeping).str(),
           .subject = mask.subject,
           .writer = value_in(snapshot.writes.tuning, mask.write_key).writer});
    }
  }
  return changes;
}

// The CPUs that have no owner now come back, and a stand-in for all of them goes again.
std::string give_cpus_back(const std::string& original, const std::string& current,
                           const Snapshot& snapshot) {
  const Ownership& ownership = snapshot.ownership;
  const CpuSet held = ownership.in(Pool::kExclusive) | ownership.in(Pool::kConflict) |
                      ownership.in(Pool::kUnaccounted) | ownership.pinned;
  const CpuSet before = CpuSet::parse(original).value_or(CpuSet{});
  const CpuSet withheld = before.intersects(held) ? held | quiet_cpus(snapshot) : CpuSet{};
  const CpuSet cpus = (before - withheld) | (before & CpuSet::parse(current).value_or(CpuSet{}));
  return knows_owners(snapshot) && cpus.intersects(snapshot.topology.online) ? cpus.str() : current;
}

Result<std::string> path_of(std::string_view target, const HostPaths& paths) {
  if (!is_plain_path(target) || std::ranges::none_of(kTargetPatterns, [&](const char* pattern) {
        return fnmatch(pattern, std::string(target).c_str(), FNM_PATHNAME) == 0;
      })) {
    return fail("{} is not a mask that the agent tunes", excerpt(target));
  }
  if (strip_prefix(target, "/sys/")) {
    return fmt::format("{}/{}", paths.sysfs, target);
  }
  strip_prefix(target, "/proc/");
  return fmt::format("{}/{}", paths.procfs, target);
}

Result<std::string> read_cpus_of(const std::string& target, const HostPaths& paths) {
  const auto path = path_of(target, paths);
  const auto text = path ? read_value(*path) : path;
  if (!text) {
    // A missing mount must not pass for a device that has gone.
    const bool is_mounted =
        exists(target.starts_with("/sys/") ? paths.sysfs + "/class/net" : paths.procfs + "/irq");
    return is_mounted ? text
                      : fail("{}; mount the host's /proc/irq and /sys", text.error().message);
  }
  const auto cpus = target.ends_with("_list") ? CpuSet::parse(*text) : CpuSet::parse_mask(*text);
  return cpus ? Result<std::string>(cpus->str()) : propagate(cpus);
}

std::string text_of(const Change& change) {
  return change.target.ends_with("_list") ? change.to
                                          : CpuSet::parse(change.to).value_or(CpuSet{}).mask();
}

Attempt apply_mask(const Change& change, const HostPaths& paths) {
  const auto path = path_of(change.target, paths);
  if (!path || CpuSet::parse(change.to).value_or(CpuSet{}).empty()) {
    return {.cause = path ? "an empty mask is never written" : path.error().message};
  }
  Attempt attempt = write_setting(*path, text_of(change), change,
                                  [&] { return read_cpus_of(change.target, paths); });
  if (attempt.outcome == Outcome::kReadOnly && change.target.ends_with("_list") &&
      may_write(*path)) {
    return {.cause = "the kernel manages this interrupt; boot with isolcpus=managed_irq"};
  }
  return attempt;
}

std::string spell_mask(const Change& change, const HostPaths& paths) {
  return spell_write(path_of(change.target, paths).value_or(change.target), text_of(change));
}

std::string describe_mask(const Change& change) {
  return fmt::format("set the CPUs of {} from {} to {}", change.subject, change.from, change.to);
}

std::vector<std::string> tuned_files(const HostPaths& paths) {
  return {paths.procfs + "/irq/default_smp_affinity",
          paths.sysfs + "/devices/virtual/workqueue/cpumask"};
}

}  // namespace

Corrector tuning_corrector() {
  using enum Outcome;
  return {
      .name = "tuning",
      .event_action = "SetAffinity",
      .kind = Kind::kIsolationGap,
      .outcomes = {kApplied, kDryRun, kReadOnly, kNotKept, kFailed, kNotNeeded},
      .check =
          [](const Snapshot& snapshot) { return call_with_parts(check_isolation_gap, snapshot); },
      .describe = describe_mask,
      .spell = spell_mask,
      .file_repair = FileRepair{.plan = plan_masks,
                                .read = read_cpus_of,
                                .apply = apply_mask,
                                .needs_to_write = tuned_files,
                                .give_back = give_cpus_back}};
}

}  // namespace cpuwarden
