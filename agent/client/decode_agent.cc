#include "agent/client/decode_agent.h"

#include <algorithm>
#include <tuple>

#include "agent/base/choice.h"
#include "agent/base/lookup.h"
#include "agent/wire/activity.h"
#include "agent/wire/findings.h"

namespace cpuwarden {
namespace {

void add_findings(FindingsAnswer answer, MachineView& machine) {
  for (const auto& [name, status] : answer.sources) {
    if (const auto position = choice(name, kSourceNames)) {
      machine.sources[kAllSources.at(*position)] = status;
    }
  }
  machine.findings = std::move(answer.findings);
  std::ranges::sort(machine.findings, {}, [](const FindingView& finding) {
    return std::tuple(finding.ignored, -std::to_underlying(finding.severity), finding.kind_name,
                      finding.about.pod_uid);
  });
}

void add_activity(const CpuActivity& activity, CpuView& cpu) {
  cpu.watched_for = activity.watched_for;
  cpu.stalls = activity.stalls;
  if (cpu.stalls) {
    cpu.stalls->pod_uid = cpu.pod_uid;
  }
  if (activity.load) {
    const std::map<std::string_view, double> shares(activity.load->begin(), activity.load->end());
    std::ranges::transform(kUsedByNames, cpu.load.emplace().begin(),
                           [&](std::string_view by) { return value_in(shares, by); });
  }
}

ThrottlingView throttling_in(const ThrottlingAnswer& answer, const std::string& container) {
  const auto found = std::ranges::find(answer.containers, container, &ContainerThrottling::name);
  return found != answer.containers.end() ? found->throttling : ThrottlingView{};
}

}  // namespace

MachineView decode_machine_view(Json findings, Json cpus, Json activity) {
  const auto recent = from_wire<ActivityAnswer>(activity);
  const auto map = from_wire<CpusAnswer>(cpus);
  MachineView machine{static_cast<const NodeActivity&>(recent), from_wire<Heading>(findings).node};
  add_findings(from_wire<FindingsAnswer>(findings), machine);
  machine.offline = map.offline;
  for (const CpuReport& cpu : map.cpus) {
    add_activity(value_in(recent.cpus, cpu.cpu), machine.cpus[cpu.cpu] = {cpu});
  }
  std::ranges::sort(machine.intruders, std::greater{}, &Intruder::total);
  return machine;
}

PodView decode_pod_view(Json answer) {
  PodView pod = from_wire<ActivityAnswer>(answer).pod.value_or(PodView{});
  for (auto* span : {&pod.counted, &pod.timed, &pod.stall_budget}) {
    *span = *span > 0s ? *span : std::nullopt;  // rates are divided by the span
  }
  std::ranges::sort(pod.containers, {}, &ContainerView::name);
  return pod;
}

void add_throttling(const ThrottlingAnswer& first, const ThrottlingAnswer& second, Duration between,
                    PodView& pod) {
  const auto measure = [&](const ThrottlingView& before, ThrottlingView now, ThrottlingView& view) {
    if (!view.periods && now.quota) {
      now.recent_periods =
          before.periods && now.periods
              ? std::optional(*now.periods - std::min(*now.periods, *before.periods))
              : std::nullopt;
      now.span = between;
      view = now;
    }
  };
  measure(first.pod, second.pod, pod.throttling);
  for (ContainerView& container : pod.containers) {
    measure(throttling_in(first, container.name), throttling_in(second, container.name),
            container.throttling);
  }
}

}  // namespace cpuwarden
