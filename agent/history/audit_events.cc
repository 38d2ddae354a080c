#include "agent/history/audit_events.h"

#include <algorithm>
#include <map>

#include "agent/base/lookup.h"
#include "agent/base/text.h"

namespace cpuwarden {
namespace {

using CpusByOwner = std::map<std::string, std::pair<PodName, CpuSet>>;

CpusByOwner owners_in(const Audit& audit) {
  CpusByOwner owners;
  for (const CpuReport& cpu : audit.cpus) {
    if (cpu.has_owner()) {
      owners[cpu.pod_uid].first = cpu.holder.pod;
      owners[cpu.pod_uid].second.add(cpu.cpu);
    }
  }
  return owners;
}

void add_differences(const CpusByOwner& with, const CpusByOwner& without, const HistoryEvent& like,
                     std::vector<HistoryEvent>& events) {
  for (const auto& [uid, held] : with) {
    if (const CpuSet cpus = held.second - value_in(without, uid).second; !cpus.empty()) {
      events.push_back(
          {.time = like.time,
           .type = like.type,
           .message = fmt::format("Pod {} {} {}", held.first.str(), like.message, cpus.phrase()),
           .pod = held.first,
           .cpus = cpus});
    }
  }
}

std::optional<CpuSet> allowed_cpus_of(const PodReport& pod, const std::string& container_id) {
  const auto same =
      std::ranges::lower_bound(pod.containers, container_id, {}, &ContainerReport::id);
  return same != pod.containers.end() && same->id == container_id ? same->allowed : std::nullopt;
}

// The kubelet rewrites the cpuset of every shared container at once, which is one event.
void add_rewritten_cpusets(const Audit& before, const Audit& after, const Writes& writes,
                           std::vector<HistoryEvent>& events) {
  struct Rewrite {
    HistoryEvent event;
    std::size_t containers = 0;
  };
  std::map<std::pair<std::string, std::string>, Rewrite> rewrites;
  for (const PodReport& pod : after.pods) {
    const auto old = std::ranges::lower_bound(before.pods, pod.uid, {}, &PodReport::uid);
    if (old == before.pods.end() || old->uid != pod.uid) {
      continue;
    }
    for (const ContainerReport& container : pod.containers) {
      const std::optional<CpuSet> was = allowed_cpus_of(*old, container.id);
      const std::optional<CpuSet>& is = container.allowed;
      if (!was || !is || *was == *is) {
        continue;
      }
      const std::string writer = writes.to_container(pod.uid, container.id, Setting::kCpus);
      const std::string change = fmt::format("from {} to {}", was->str(), is->str());
      Rewrite& rewrite = rewrites[{change, container.exclusive.empty() ? "" : container.id}];
      const bool is_first = ++rewrite.containers == 1;
      rewrite.event = {.time = after.time,
                       .type = "cpuset_written",
                       .message = fmt::format("The cpuset of {} was changed {}{}",
                                              is_first ? fmt::format("container {} of pod {}",
                                                                     container.name, pod.name.str())
                                                       : counted(rewrite.containers, "container"),
                                              change, writer.empty() ? "" : " by " + writer),
                       .pod = is_first ? pod.name : PodName{},
                       .cpus = *is};
    }
  }
  for (auto& [key, rewrite] : rewrites) {
    events.push_back(std::move(rewrite.event));
  }
}

}  // namespace

HistoryEvent finding_event(const Finding& finding, std::string_view change, WallTime time) {
  return {.time = time,
          .type = fmt::format("finding_{}", change),
          .message = fmt::format("{} {}: {}", name_of(finding.severity), name_of(finding.kind),
                                 finding.full_message()),
          .pod = {finding.ns, finding.pod},
          .cpus = finding.cpus,
          .kind = std::string(name_of(finding.kind))};
}

std::vector<OpenFinding> open_findings(const Audit& audit) {
  std::vector<OpenFinding> open;
  for (const Finding& finding : audit.findings) {
    if (finding.counts() && finding.severity != Severity::kInfo) {
      open.push_back({.range = {audit.time, audit.time},
                      .id = finding.id(),
                      .kind = std::string(name_of(finding.kind)),
                      .severity = finding.severity,
                      .since = finding.since,
                      .pod = {finding.ns, finding.pod},
                      .cpus = finding.cpus,
                      .message = finding.full_message(),
                      .advice = finding.remedy.text()});
    }
  }
  return open;
}

HistoryEvent correction_event(const Correction& correction, WallTime time) {
  return {.time = time,
          .type = "correction",
          .message = correction.describe(),
          .cpus = correction.cpus};
}

std::vector<HistoryEvent> placement_events(const Audit& before, const Audit& after,
                                           const Writes& writes) {
  std::vector<HistoryEvent> events;
  const CpusByOwner had = owners_in(before);
  const CpusByOwner has = owners_in(after);
  add_differences(had, has, {after.time, "cpus_released", "no longer holds"}, events);
  add_differences(has, had, {after.time, "cpus_assigned", "holds"}, events);
  add_rewritten_cpusets(before, after, writes, events);
  return events;
}

}  // namespace cpuwarden
