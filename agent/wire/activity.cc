#include "agent/wire/activity.h"

namespace cpuwarden {

void describe(Wire& wire, CpuEntry& cpu) {
  wire.id("cpu", cpu.cpu)
      .id("core", cpu.place.core)
      .field("socket", cpu.place.socket)
      .id("numa_node", cpu.place.numa_node)
      .choice("pool", cpu.pool, kPoolNames)
      .field("isolated", cpu.isolated)
      .if_set("namespace", cpu.holder.pod.ns)
      .if_set("pod", cpu.holder.pod.name)
      .if_set("pod_uid", cpu.pod_uid)
      .if_set("container", cpu.holder.container)
      .if_set("epp", cpu.epp)
      .if_set("wanted_epp", cpu.wanted_epp)
      .if_set("governor", cpu.governor)
      .field("epp_age_seconds", cpu.epp_age)
      .field("seconds", cpu.seconds);
}

void describe(Wire& wire, CpusAnswer& answer) {
  wire.field("offline", answer.offline).field("cpus", answer.cpus);
}

void describe(Wire& wire, CpuActivity& cpu) {
  std::optional<Duration> recorded = cpu.stalls.transform([](auto& all) { return all.recorded; });
  wire.field("load", cpu.load)
      .field("watched_seconds", cpu.watched_for)
      .field("recorded_seconds", recorded);
  if (recorded && wire.is_reading()) {
    cpu.stalls = {.recorded = *recorded};
  }
  if (cpu.stalls) {
    std::vector<Stall>& longest = cpu.stalls->longest;
    auto worst = longest.empty() ? std::nullopt : std::optional(longest.front());
    wire.field("culprits", cpu.stalls->culprits).field("worst_stall", worst);
    if (wire.is_reading() && worst) {
      longest = {*worst};
    }
  }
}

void describe(Wire& wire, Intruder& intruder) {
  wire.id("cpu", intruder.cpu)
      .choice("by", intruder.by, kUsedByNames)
      .field("process", intruder.process)
      .if_set("origin", intruder.origin)
      .field("stays", intruder.stays)
      .field("total_seconds", intruder.total)
      .field("longest_seconds", intruder.longest)
      .field("seen_seconds_ago", intruder.ago);
}

void describe(Wire& wire, CpuInterrupts& interrupts) {
  wire.field("counts", interrupts.counts)
      .field("devices", interrupts.devices)
      .field("seconds", interrupts.time);
}

void describe(Wire& wire, ThrottlingView& throttling) {
  auto quota_us = throttling.quota.transform([](CfsQuota quota) { return quota.quota_us; });
  auto period_us = throttling.quota.transform([](CfsQuota quota) { return quota.period_us; });
  wire.field("quota_us", quota_us)
      .field("period_us", period_us)
      .field("throttled_periods_total", throttling.periods)
      .field("throttled_periods", throttling.recent_periods);
  if (wire.is_reading() && quota_us && period_us && *period_us > 0) {
    throttling.quota = {*quota_us, *period_us};
  }
}

void describe(Wire& wire, ContainerView& container) {
  wire.field("container", container.name)
      .field("exclusive_cpus", container.exclusive)
      .field("home_nodes", container.home_nodes)
      .field("anonymous_bytes", container.anonymous)
      .field("allowed_cpus", container.allowed);
  describe(wire, container.throttling);
  wire.field("run_seconds", container.run).field("run_delay_seconds", container.delay);
  wire.if_set("device_nodes", container.device_nodes)
      .field("far_from_devices_seconds", container.far_from_devices);
}

void describe(Wire& wire, PodView& pod) {
  describe(wire, pod.name);
  wire.field("pod_uid", pod.uid)
      .field("exclusive_cpus", pod.exclusive)
      .field("stall_budget_seconds", pod.stall_budget)
      .field("counted_seconds", pod.counted);
  if (pod.counted) {
    wire.list_by_id("interrupts", "cpu", pod.interrupts);
  }
  describe(wire.field("timed_seconds", pod.timed), pod.throttling);
  wire.field("containers", pod.containers).field("lost_time", pod.lost_time);
}

void describe(Wire& wire, ActivityAnswer& answer) {
  wire.field("age_seconds", answer.age)
      .field("quiet_cpus", answer.quiet)
      .field("housekeeping_cpus", answer.housekeeping)
      .field("stalls_unrecorded_because", answer.stalls_unrecorded_because)
      .field("memory_nodes", answer.memory_nodes)
      .field("intrusion_share", answer.intrusion_limits.share)
      .field("intrusion_stay_seconds", answer.intrusion_limits.stay)
      .list_by_id("cpus", "cpu", answer.cpus)
      .field("intruders", answer.intruders)
      .field("shared_pool", answer.shared_pool)
      .field("pod", answer.pod);
}

void describe(Wire& wire, ListedPod& pod) {
  describe(wire, pod.name);
  wire.field("pod_uid", pod.uid);
}

void describe(Wire& wire, PodsAnswer& answer) { wire.field("pods", answer.pods); }

void describe(Wire& wire, ContainerThrottling& container) {
  describe(wire.field("container", container.name), container.throttling);
}

void describe(Wire& wire, ThrottlingAnswer& answer) {
  describe(wire, answer.pod);
  wire.field("containers", answer.containers);
}

}  // namespace cpuwarden
