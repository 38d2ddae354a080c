#include "agent/client/decode_agent.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/history/records.h"

namespace cpuwarden {
namespace {

// Small enough that sums of many can't overflow.
constexpr double kMostSeconds = 86400;
constexpr std::int64_t kMostCount = std::int64_t{1} << 50U;

std::optional<double> number_up_to(Json json, double most) {
  const auto value = parse_number<double>(json.text());
  return value && std::isfinite(*value) ? std::optional(std::clamp(*value, 0.0, most))
                                        : std::nullopt;
}

std::optional<Duration> duration_of(Json json) {
  const auto seconds = number_up_to(json, kMostSeconds);
  return seconds ? std::optional(Duration(std::llround(*seconds * 1e9))) : std::nullopt;
}

// Rates are divided by it.
std::optional<Duration> span_of(Json json) {
  const auto span = duration_of(json);
  return span > 0s ? span : std::nullopt;
}

std::optional<std::uint64_t> count_of(Json json) {
  const auto count = json.integer();
  return count ? std::optional<std::uint64_t>(std::clamp<std::int64_t>(*count, 0, kMostCount))
               : std::nullopt;
}

// Parses the number of a CPU, a core or a NUMA node.
std::optional<int> id_of(std::string_view text) {
  const auto id = parse_number<int>(text);
  return id >= 0 && id < CpuSet::kLimit ? id : std::nullopt;
}

CpuSet set_of(Json json) { return CpuSet::parse(json.text()).value_or(CpuSet{}); }

template <typename Enum, typename Names>
Enum named(Json json, const Names& names, Enum otherwise) {
  const auto* const found = std::ranges::find(names, json.text());
  return found == names.end() ? otherwise : static_cast<Enum>(found - names.begin());
}

PodName pod_name_of(Json json) { return {json["namespace"].text(), json["pod"].text()}; }

FindingView finding_of(Json json) {
  return {.kind = kind_named(json["kind"].text()),
          .kind_name = json["kind"].text(),
          .ledger = json["ledger"].text(),
          .severity = named(json["severity"], kSeverityNames, Severity::kWarning),
          .cpus = set_of(json["cpus"]),
          .pod_uid = json["pod_uid"].text(),
          .resource = json["resource"].text(),
          .message = json["message"].text(),
          .advice = json["advice"].text(),
          .ignored = json["ignored"].boolean().value_or(false)};
}

void add_findings(Json answer, MachineView& machine) {
  for (const Source source : kNodeSources) {
    const Json status = answer["sources"][name_of(source)];
    machine.sources[source] = {named(status["state"], kSourceStateNames, SourceState::kAbsent),
                               status["detail"].text()};
  }
  for (const Json finding : answer["findings"].items()) {
    machine.findings.push_back(finding_of(finding));
  }
  std::ranges::sort(machine.findings, {}, [](const FindingView& finding) {
    return std::tuple(finding.ignored, -std::to_underlying(finding.severity), finding.kind_name,
                      finding.pod_uid);
  });
}

void add_cpus(Json answer, MachineView& machine) {
  machine.offline = set_of(answer["offline"]);
  for (const Json json : answer["cpus"].items()) {
    const auto id = id_of(json["cpu"].text());
    if (!id) {
      continue;
    }
    CpuView& cpu = machine.cpus[*id];
    cpu.cpu = *id;
    cpu.place = {.core = id_of(json["core"].text()).value_or(*id),
                 .numa_node = id_of(json["numa_node"].text()).value_or(0)};
    cpu.pool = named(json["pool"], kPoolNames, Pool::kUnknown);
    cpu.isolated = json["isolated"].boolean().value_or(false);
    cpu.pod_uid = json["pod_uid"].text();
    cpu.holder = {pod_name_of(json), json["container"].text()};
    cpu.epp = json["epp"].text();
    cpu.wanted_epp = json["wanted_epp"].text();
    cpu.governor = json["governor"].text();
  }
}

void add_stalls(Json json, CpuView& cpu) {
  if (const auto recorded = duration_of(json["recorded_seconds"])) {
    RecentStalls& stalls =
        cpu.stalls.emplace(RecentStalls{.pod_uid = cpu.pod_uid, .recorded = *recorded});
    std::ranges::transform(json["culprits"].items(), std::back_inserter(stalls.culprits),
                           decode_culprit_time);
    if (json["worst_stall"]) {
      stalls.worst = decode_stall(json["worst_stall"]);
    }
  }
}

void add_load(Json json, CpuView& cpu) {
  cpu.watched_for = duration_of(json["watched_seconds"]);
  if (json["load"].is_object()) {
    std::ranges::transform(kUsedByNames, cpu.load.emplace().begin(), [&](std::string_view by) {
      return number_up_to(json["load"][by], 1).value_or(0);
    });
  }
}

void add_activity(Json answer, MachineView& machine) {
  machine.age = duration_of(answer["age_seconds"]).value_or(0s);
  machine.quiet = set_of(answer["quiet_cpus"]);
  machine.housekeeping = set_of(answer["housekeeping_cpus"]);
  const Json unrecorded = answer["stalls_unrecorded_because"];
  machine.stalls_unrecorded_because =
      unrecorded ? unrecorded.text() : "this agent is too old to record stalls";
  machine.memory_nodes = count_of(answer["memory_nodes"]).value_or(0);
  machine.intrusion_limits = {number_up_to(answer["intrusion_share"], 1).value_or(0),
                              duration_of(answer["intrusion_stay_seconds"]).value_or(0s)};
  for (const Json json : answer["cpus"].items()) {
    if (CpuView* cpu = find_in(machine.cpus, id_of(json["cpu"].text()).value_or(-1))) {
      add_load(json, *cpu);
      add_stalls(json, *cpu);
    }
  }
  for (const Json json : answer["intruders"].items()) {
    if (const auto cpu = id_of(json["cpu"].text())) {
      machine.intruders.push_back({.cpu = *cpu,
                                   .by = named(json["by"], kUsedByNames, UsedBy::kUnknown),
                                   .process = json["process"].text(),
                                   .origin = json["origin"].text(),
                                   .stays = count_of(json["stays"]).value_or(0),
                                   .total = duration_of(json["total_seconds"]).value_or(0s),
                                   .longest = duration_of(json["longest_seconds"]).value_or(0s),
                                   .ago = duration_of(json["seen_seconds_ago"]).value_or(0s)});
    }
  }
  std::ranges::sort(machine.intruders, std::greater{}, &Intruder::total);
}

ThrottlingView throttling_of(Json json) {
  ThrottlingView throttling;
  const auto quota = json["quota_us"].integer();
  const auto period = json["period_us"].integer();
  if (quota && period && *period > 0) {
    throttling.quota = {std::min(*quota, kMostCount), *period};
  }
  throttling.periods = count_of(json["throttled_periods_total"]);
  throttling.recent_periods = count_of(json["throttled_periods"]);
  return throttling;
}

ContainerView container_of(Json json) {
  ContainerView container{.name = json["container"].text(),
                          .exclusive = set_of(json["exclusive_cpus"]),
                          .home_nodes = set_of(json["home_nodes"]),
                          .throttling = throttling_of(json),
                          .run = duration_of(json["run_seconds"]).value_or(0s),
                          .delay = duration_of(json["run_delay_seconds"])};
  if (json["allowed_cpus"]) {
    container.allowed = set_of(json["allowed_cpus"]);
  }
  for (const auto& [node, bytes] : json["anonymous_bytes"].members()) {
    if (const auto id = id_of(node)) {
      container.anonymous[*id] = count_of(bytes).value_or(0);
    }
  }
  return container;
}

CpuInterrupts interrupts_of(Json json) {
  CpuInterrupts interrupts;
  for (const auto& [type, count] : json["counts"].members()) {
    interrupts.counts.emplace(type, count_of(count).value_or(0));
  }
  for (const auto& [device, count] : json["devices"].members()) {
    interrupts.devices.emplace(device, count_of(count).value_or(0));
  }
  for (const auto& [type, time] : json["seconds"].members()) {
    interrupts.time.emplace(type, duration_of(time).value_or(0s));
  }
  return interrupts;
}

}  // namespace

MachineView decode_machine_view(Json findings, Json cpus, Json activity) {
  MachineView machine{.node = findings["node"].text()};
  add_findings(findings, machine);
  add_cpus(cpus, machine);
  add_activity(activity, machine);
  return machine;
}

PodView decode_pod_view(Json answer) {
  const Json json = answer["pod"];
  PodView pod{.name = pod_name_of(json),
              .uid = json["pod_uid"].text(),
              .exclusive = set_of(json["exclusive_cpus"]),
              .throttling = throttling_of(json),
              .counted = span_of(json["counted_seconds"]),
              .stall_budget = span_of(json["stall_budget_seconds"]),
              .timed = span_of(json["timed_seconds"])};
  for (const Json container : json["containers"].items()) {
    pod.containers.push_back(container_of(container));
  }
  std::ranges::sort(pod.containers, {}, &ContainerView::name);
  for (const Json interrupts : json["interrupts"].items()) {
    if (const auto cpu = id_of(interrupts["cpu"].text())) {
      pod.interrupts[*cpu] = interrupts_of(interrupts);
    }
  }
  return pod;
}

void add_throttling(Json first, Json second, Duration between, PodView& pod) {
  const auto measure = [&](Json before, Json after, ThrottlingView& view) {
    ThrottlingView now = throttling_of(after);
    if (const auto earlier = throttling_of(before).periods; !view.periods && now.quota) {
      now.recent_periods = earlier && now.periods
                               ? std::optional(*now.periods - std::min(*now.periods, *earlier))
                               : std::nullopt;
      now.span = between;
      view = now;
    }
  };
  const auto find_container = [](Json answer, const std::string& name) {
    const std::vector<Json> all = answer["containers"].items();
    const auto found =
        std::ranges::find(all, name, [](Json one) { return one["container"].text(); });
    return found != all.end() ? *found : Json();
  };
  measure(first, second, pod.throttling);
  for (ContainerView& container : pod.containers) {
    measure(find_container(first, container.name), find_container(second, container.name),
            container.throttling);
  }
}

std::vector<PodName> decode_pod_names(Json answer) {
  std::vector<PodName> names;
  for (const Json pod : answer["pods"].items()) {
    names.push_back(pod_name_of(pod));
  }
  return names;
}

}  // namespace cpuwarden
