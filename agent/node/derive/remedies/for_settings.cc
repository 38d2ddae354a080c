#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/findings/make_remedy.h"
#include "agent/node/derive/remedies/remedies.h"

namespace cpuwarden {
namespace {

constexpr int kFirstWithWorkqueueParameter = 6006;

std::string mask_of(const CpuSet& cpus) { return cpus.empty() ? "" : cpus.mask(); }

CpuSet to_isolate(const NodeTraits& node) {
  return node.housekeeping.empty() ? CpuSet{} : node.online - node.housekeeping;
}

// Another tuner would undo a write.
Remedy unless_tuned(const NodeTraits& node, Remedy write) {
  return node.runs_tuned ? remedy("tune-with-tuned") : std::move(write);
}

Remedy unless_irqs_are_tuned(const NodeTraits& node, Remedy write) {
  return node.crio_steers_irqs ? remedy("ask-crio-for-no-irqs")
                               : unless_tuned(node, std::move(write));
}

Remedy ban_in_irqbalance(const NodeTraits& node) {
  const Irqbalance irqbalance = node.irqbalance.value_or({});
  const CpuSet banned = to_isolate(node);
  const std::string setting = irqbalance.bans_by_mask ? "IRQBALANCE_BANNED_CPUS=" + banned.mask()
                                                      : "IRQBALANCE_BANNED_CPULIST=" + banned.str();
  return remedy("ban-in-irqbalance",
                {{"setting", banned.empty() ? "" : setting}, {"file", irqbalance.file}});
}

Remedy steer(const std::vector<DeviceIrq>& irqs, const CpuSet& cpus, const NodeTraits& node) {
  if (const Irqbalance irqbalance = node.irqbalance.value_or({});
      irqbalance.is_running && !irqbalance.banned.value_or(node.isolated).covers(cpus)) {
    return ban_in_irqbalance(node);
  }
  std::map<std::string, std::vector<std::string>> by_mask;
  for (const DeviceIrq& irq : irqs) {
    by_mask[irq.allowed.str()].push_back(std::to_string(irq.number));
  }
  std::vector<RemedyArguments> targets;
  targets.reserve(by_mask.size());
  for (const auto& [mask, numbers] : by_mask) {
    targets.push_back({{"irqs", numbers}, {"before", mask}});
  }
  return remedy_for_each("steer-irqs", targets, {{"housekeeping", node.housekeeping}});
}

Remedy narrow_rps(const CpuSet& cpus, const NodeTraits& node) {
  std::vector<RemedyArguments> targets;
  for (const auto& [path, mask] : node.rps.value_or({})) {
    if (mask.intersects(cpus)) {
      targets.push_back({{"file", path}, {"before", mask.mask()}});
    }
  }
  return remedy_for_each("narrow-rps", targets, {{"mask", mask_of(node.housekeeping)}});
}

// An affinity, as systemd.cpu_affinity= sets, is inherited by containers from Linux 6.2 on, and can
// squeeze every unpinned pod onto the housekeeping CPUs. A cpuset is not inherited.
Remedy confine_host(const NodeTraits& node) {
  if (node.has_cgroup_v1) {
    return remedy("move-to-cgroup-v2");
  }
  if (!node.realtime_units.empty() && node.housekeeping.size() == 1) {
    return remedy("spare-housekeeping");
  }
  std::vector<RemedyArguments> units;
  std::vector<std::string> others;
  for (const auto& [name, cpus] : node.host_cgroups) {
    if (name.ends_with(".slice") || name.ends_with(".scope") || name.ends_with(".service")) {
      units.push_back({{"unit", name}, {"before", cpus}});
    } else {
      others.push_back(name);
    }
  }
  if (node.host_cgroups.empty()) {  // a capture has none of the host's cgroups
    units = {{{"unit", "system.slice"}, {"before", node.online}}};
  }
  return units.empty()
             ? remedy("confine-cgroup", {{"cgroups", others}})
             : remedy_for_each("confine-host", units, {{"housekeeping", node.housekeeping}});
}

Remedy stop_the_tick(const CpuSet& cpus, const NodeTraits& node) {
  if (!node.can_be_tickless) {
    return remedy("change-kernel");
  }
  return node.nohz_full.value_or({}).covers(cpus)
             ? remedy("unblock-the-tick")
             : remedy("go-tickless", {{"isolated", to_isolate(node)}});
}

// The kernel takes 0 for no limit, and n/a for no latency at all.
Remedy limit_idle_states(const CpuSet& cpus, const NodeTraits& node) {
  std::map<std::pair<std::string, std::string>, CpuSet> alike;
  for (const auto& [cpu, idle] : node.deep_idle.value_or({})) {
    if (const auto microseconds = value_in(node.budgets, cpu) / std::chrono::microseconds(1);
        cpus.contains(cpu)) {
      alike[{microseconds > 0 ? std::to_string(microseconds) : "n/a", idle.resume_latency}].add(
          cpu);
    }
  }
  std::vector<RemedyArguments> targets;
  targets.reserve(alike.size());
  for (const auto& [values, own] : alike) {
    targets.push_back(
        {{"cpus", each_of(own)}, {"microseconds", values.first}, {"before", values.second}});
  }
  return remedy_for_each("limit-idle-states", targets, {});
}

Remedy narrow_mask(RemedyName name, const Known<CpuSet>& before, const NodeTraits& node) {
  return remedy(name, {{"mask", mask_of(node.housekeeping)},
                       {"before", mask_of(before.value_or({}))},
                       {"housekeeping", node.housekeeping},
                       {"boot_cpus", node.kernel >= kFirstWithWorkqueueParameter ? node.housekeeping
                                                                                 : CpuSet{}}});
}

}  // namespace

Remedy remedy_for_interrupts(const CpuSet& cpus, std::optional<int> only, const NodeTraits& node) {
  std::map<Steering, std::vector<DeviceIrq>> firing;
  for (const DeviceIrq& irq : node.irqs.value_or({})) {
    if (irq.cpus.intersects(cpus) && (only ? irq.number == only : irq.has_fired)) {
      firing[irq.steering].push_back(irq);
    }
  }
  if (firing.contains(Steering::kMovable) || !node.irqs.is_known()) {
    return unless_irqs_are_tuned(node, steer(value_in(firing, Steering::kMovable), cpus, node));
  }
  if (firing.contains(Steering::kStuck)) {
    return remedy("free-irq-vectors");
  }
  if (const auto* fixed = find_in(firing, Steering::kFixed)) {
    const auto may_leave = [&](const DeviceIrq& irq) {
      return irq.allowed.intersects(node.housekeeping);
    };
    return std::ranges::any_of(*fixed, may_leave)
               ? remedy("isolate-managed-irqs", {{"isolated", to_isolate(node)}})
               : remedy("avoid-the-queue");
  }
  return firing.empty() ? remedy("find-the-device") : remedy("leave-own-device");
}

Remedy remedy_for_setting(std::string_view resource, const CpuSet& cpus, const NodeTraits& node) {
  if (resource == "irq_affinity") {
    return remedy_for_interrupts(cpus, std::nullopt, node);
  }
  if (resource == "default_irq_affinity") {
    return unless_irqs_are_tuned(
        node, narrow_mask("narrow-default-irq-mask", node.default_irq_affinity, node));
  }
  if (resource == "irqbalance") {
    return unless_irqs_are_tuned(node, ban_in_irqbalance(node));
  }
  if (resource == "workqueue") {
    return unless_tuned(node, narrow_mask("narrow-workqueues", node.workqueue, node));
  }
  if (resource == "rps") {
    return unless_tuned(node, narrow_rps(cpus, node));
  }
  if (resource == "systemd") {
    return confine_host(node);
  }
  if (resource == "rt_throttling") {
    return remedy("lift-rt-limit", {{"before", node.rt_runtime.value_or("")}});
  }
  if (resource == "partition") {
    return node.invalid_partitions.value_or({}).empty() ? remedy("allow-partition")
                                                        : remedy("mend-partition");
  }
  if (resource == "isolcpus") {
    return remedy("isolate-only-irqs", {{"isolated", node.isolcpus.value_or({})}});
  }
  return resource == "idle_states" ? limit_idle_states(cpus, node) : stop_the_tick(cpus, node);
}

}  // namespace cpuwarden
