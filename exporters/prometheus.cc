#include "exporters/prometheus.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/base/version.h"
#include "exporters/capacity_metrics.h"
#include "exporters/metric_set.h"
#include "exporters/quota_report.h"
#include "exporters/stall_metrics.h"
#include "exporters/wait_metrics.h"

namespace cpuwarden {
namespace {

using std::to_string;

constexpr std::size_t kMostFindingSeries = 200;

Labels labels_of(const ContainerName& name) {
  return {{"namespace", name.pod.ns}, {"pod", name.pod.name}, {"container", name.container}};
}

Labels with(Labels labels, std::string_view name, std::string value) {
  labels.emplace_back(name, std::move(value));
  return labels;
}

void add_cpus(const Audit& audit, MetricSet& set) {
  const Metric info = set.gauge("cpu_info", "Each online CPU's place and pool.");
  const Metric owner = set.gauge("cpu_owner_info", "The container that holds an exclusive CPU.");
  const Metric epp = set.gauge("cpu_epp_info", "Each CPU's EPP and governor, as last read.");
  for (const CpuReport& cpu : audit.cpus) {
    const std::string number = to_string(cpu.cpu);
    info.add({{"cpu", number},
              {"core", to_string(cpu.place.core)},
              {"socket", to_string(cpu.place.socket)},
              {"numa_node", to_string(cpu.place.numa_node)},
              {"pool", std::string(name_of(cpu.pool))}},
             1);
    if (cpu.has_owner()) {
      owner.add(with(labels_of(cpu.holder), "cpu", number), 1);
    }
    if (!cpu.epp.empty()) {
      epp.add({{"cpu", number}, {"epp", cpu.epp}, {"governor", cpu.governor}}, 1);
    }
  }
}

void add_interrupts(const Audit& audit, MetricSet& set) {
  const Metric counts = set.counter("cpu_interrupts_total", "Interrupts on an exclusive CPU.");
  const Metric time =
      set.counter("cpu_interrupt_seconds_total",
                  "Time that interrupts and the hypervisor took of an exclusive CPU.");
  for (const auto& [cpu, interrupts] : audit.interrupts) {
    for (const auto& [type, count] : interrupts.counts) {
      counts.add({{"cpu", to_string(cpu)}, {"type", type}}, static_cast<double>(count));
    }
    for (const auto& [type, spent] : interrupts.time) {
      time.add({{"cpu", to_string(cpu)}, {"type", type}}, to_seconds(spent));
    }
  }
}

Labels labels_of(const Finding& finding) {
  return {{"kind", std::string(name_of(finding.kind))},
          {"severity", std::string(name_of(finding.severity))},
          {"id", finding.id()},
          {"ledger", finding.ledger},
          {"cpus", finding.cpus.str()},
          {"numa_node", finding.numa_node},
          {"namespace", finding.ns},
          {"pod", finding.pod},
          {"container", finding.container},
          {"object", finding.object},
          {"resource", finding.resource}};
}

void add_findings(const Audit& audit, MetricSet& set) {
  std::map<std::string, std::array<int, kSeverityNames.size()>> counts;
  for (const auto& [kind, why_skipped] : audit.checks) {
    counts.try_emplace(kind);
  }
  // Within a severity the kinds take turns, so that a flood of one hides no other.
  std::multimap<std::pair<int, int>, const Finding*> by_rank;
  for (const Finding& finding : audit.findings) {
    if (!finding.ignored) {
      const int severity = std::to_underlying(finding.severity);
      by_rank.emplace(
          std::pair{-severity, counts[std::string(name_of(finding.kind))].at(severity)++},
          &finding);
    }
  }
  const Metric info = set.gauge("finding_info", "An open finding and its subject.");
  const Metric lost =
      set.gauge("finding_lost_seconds", "The time that a finding's culprit has cost its pod.");
  const Metric lost_at = set.gauge("finding_lost_timestamp_seconds", "When that loss began.");
  std::size_t total = 0;
  for (const auto& [rank, finding] : by_rank) {
    if (++total <= kMostFindingSeries) {
      info.add(labels_of(*finding), 1);
      if (finding->lost > 0s) {
        lost.add({{"id", finding->id()}, {"culprit", finding->culprit}}, to_seconds(finding->lost));
        lost_at.add({{"id", finding->id()}},
                    to_seconds(std::chrono::floor<std::chrono::milliseconds>(
                        finding->lost_at.time_since_epoch())));
      }
    }
  }
  std::size_t omitted = total - std::min(total, kMostFindingSeries);
  for (const OmittedFindings& more : audit.omitted) {
    if (!more.ignored) {
      counts[std::string(name_of(more.kind))].at(std::to_underlying(more.severity)) +=
          static_cast<int>(more.count);
      omitted += more.count;
    }
  }
  set.gauge("finding_info_omitted", "Open findings past the cap on cpuwarden_finding_info.")
      .add({}, static_cast<double>(omitted));
  const Metric open = set.gauge("findings", "Open findings.");
  for (const auto& [kind, by_severity] : counts) {
    for (std::size_t i = 0; i < kSeverityNames.size(); ++i) {
      open.add({{"kind", kind}, {"severity", std::string(kSeverityNames.at(i))}},
               by_severity.at(i));
    }
  }
}

void add_ignored(const Audit& audit, MetricSet& set) {
  if (!audit.ignore_file_error) {
    return;
  }
  set.gauge("ignore_file_ok", "0 while --ignore-file is broken, and its last good rules apply.")
      .add({}, audit.ignore_file_error->empty() ? 1 : 0);
  const Metric ignored = set.gauge("findings_ignored", "Open findings that a rule silences.");
  for (const auto& check : audit.checks) {
    std::size_t count = std::ranges::count_if(audit.findings, [&](const Finding& finding) {
      return finding.ignored && name_of(finding.kind) == check.first;
    });
    for (const OmittedFindings& more : audit.omitted) {
      count += more.ignored && name_of(more.kind) == check.first ? more.count : 0;
    }
    ignored.add({{"kind", check.first}}, static_cast<double>(count));
  }
}

void add_leaks(const Audit& audit, MetricSet& set) {
  if (!audit.is_of_a_node()) {
    return;
  }
  std::map<std::string, CpuSet> leaked = {{std::string(kKubeletCpuLedger), {}},
                                          {std::string(kPowerLedger), {}}};
  for (const Source source : kNodeSources) {
    if (info_of(source).hands_out_cpus && audit.sources.ok(source)) {
      leaked.try_emplace(std::string(name_of(source)));
    }
  }
  for (const Finding& finding : audit.findings) {
    if (finding.counts() && finding.kind == Kind::kCoreLeaked) {
      leaked[finding.ledger] |= finding.cpus;
    }
  }
  const Metric metric = set.gauge("leaked_cpus", "CPUs that a ledger holds for no live owner.");
  for (const auto& [ledger, cpus] : leaked) {
    metric.add({{"ledger", ledger}}, cpus.size());
  }
}

void add_preflight(const Audit& audit, MetricSet& set) {
  if (!audit.is_of_a_node()) {
    return;
  }
  const Metric metric =
      set.gauge("preflight_verdict", "1 for the verdict on whether the kubelet would start again.");
  for (const std::string_view verdict : kPreflightVerdictNames) {
    metric.add({{"verdict", std::string(verdict)}}, name_of(audit.preflight) == verdict ? 1 : 0);
  }
}

void add_corrections(const Audit& audit, MetricSet& set) {
  const Metric total = set.counter(
      "corrections_total", "Corrections: in CPUs for EPP and power workloads, else in writes.");
  for (const auto& [key, count] : audit.corrections) {
    total.add({{"action", key.first}, {"result", std::string(name_of(key.second))}},
              static_cast<double>(count));
  }
  if (!audit.corrections.empty()) {
    set.gauge("corrections_ready", "0 while --correct is set but the agent can only audit.")
        .add({}, audit.not_correcting_because.empty() ? 1 : 0);
  }
}

void add_health(const Audit& audit, MetricSet& set) {
  const Metric sources = set.gauge("source_state", "1 for the state that a source is in.");
  for (const Source source : audit.scope) {
    for (const std::string_view state : kSourceStateNames) {
      sources.add({{"source", std::string(name_of(source))}, {"state", std::string(state)}},
                  name_of(audit.sources[source].state) == state ? 1 : 0);
    }
  }
  const Metric up = set.gauge("check_up", "1 if the check ran in the last audit, 0 if skipped.");
  for (const auto& [kind, why_skipped] : audit.checks) {
    up.add({{"kind", kind}}, why_skipped.empty() ? 1 : 0);
  }
  set.gauge("last_audit_timestamp_seconds", "When the last audit ran.")
      .add({}, to_seconds(audit.time.time_since_epoch()));
}

void add_cpu_usage(const Usage& usage, MetricSet& set) {
  const Metric time = set.counter("cpu_seconds_total", "Each CPU's time, by who used it.");
  const Metric preemptions = set.counter(
      "cpu_preemptions_total", "Times that an exclusive CPU was taken from its runnable owner.");
  for (const auto& [cpu, used] : usage.cpus) {
    for (std::size_t by = 0; by < kUsedByNames.size(); ++by) {
      time.add({{"cpu", to_string(cpu)}, {"by", std::string(kUsedByNames.at(by))}},
               to_seconds(used.time.at(by)));
    }
    for (const auto& [by, count] : used.preemptions) {
      preemptions.add({{"cpu", to_string(cpu)}, {"by", std::string(name_of(by))}},
                      static_cast<double>(count));
    }
  }
}

void add_workload_usage(const Usage& usage, MetricSet& set) {
  const Metric time = set.counter("container_cpu_seconds_total", "A container's time on CPUs.");
  const Metric delay = set.counter("container_run_delay_seconds_total",
                                   "Time that a container's tasks waited in a run queue.");
  Labels labels =
      with(labels_of(ContainerName{}), "numa_node", "");  // reused, to spare allocations
  for (const auto& [name, used] : usage.containers) {
    labels[0].second = name.pod.ns;
    labels[1].second = name.pod.name;
    labels[2].second = name.container;
    for (const auto& [node, spent] : used.by_numa_node) {
      labels.back().second = to_string(node);
      time.add(labels, to_seconds(spent));
    }
    labels.back().second.clear();
    delay.add(labels, to_seconds(used.delay));
  }
  const Metric unit_time = set.counter(
      "unit_cpu_seconds_total", "Time on CPUs of a systemd unit or a container outside pods.");
  for (const auto& [unit, spent] : usage.units) {
    unit_time.add({{"unit", unit}}, to_seconds(spent));
  }
}

void add_device_distance(const Audit& audit, const Usage& usage, MetricSet& set) {
  const Metric far = set.counter("container_far_from_device_seconds_total",
                                 "CPU time of a container on other NUMA nodes than its devices'.");
  for (const PodReport& pod : audit.pods) {
    for (const ContainerReport& container : pod.containers) {
      if (container.device_nodes.empty()) {
        continue;
      }
      const ContainerName name{pod.name, container.name};
      if (const RunTime* time = find_in(usage.containers, name)) {
        far.add(labels_of(name), to_seconds(time->away_from(container.device_nodes)));
      }
    }
  }
}

void add_bpf(const Observation& observation, MetricSet& set) {
  set.gauge("bpf_wanted", "0 with --bpf off.").add({}, observation.bpf_wanted ? 1 : 0);
  const Metric attached = set.gauge("bpf_program_attached", "1 if the kernel program runs.");
  for (const auto& [program, is_attached] : observation.programs) {
    attached.add({{"program", program}}, is_attached ? 1 : 0);
  }
  set.counter("bpf_events_lost_total",
              "Events dropped by a full ring buffer. Each forces a rescan.")
      .add({}, static_cast<double>(observation.events_lost));
  set.counter("bpf_overflows_total", "Times that a cgroup found no room; its time is unknown.")
      .add({}, static_cast<double>(observation.cgroups_overflowed));
  const Metric slots = set.gauge("bpf_slots", "Counter slots, as sized by --bpf.slots.");
  slots.add({{"state", "used"}}, static_cast<double>(observation.slots_used));
  slots.add({{"state", "free"}}, static_cast<double>(observation.slots - observation.slots_used));
}

MetricSet collect_metrics(const Report& report) {
  MetricSet set;
  set.gauge("build_info", "The agent's version.").add({{"version", std::string(version())}}, 1);
  if (report.audit) {
    for (const auto add : {add_cpus, add_capacity, add_interrupts, add_findings, add_ignored,
                           add_leaks, add_preflight, add_corrections, add_health}) {
      add(*report.audit, set);
    }
    add_quota_metrics(report.audit->quotas, set);
  }
  if (report.observation && report.audit && report.audit->is_of_a_node()) {
    add_cpu_usage(report.observation->usage, set);
    add_workload_usage(report.observation->usage, set);
    add_device_distance(*report.audit, report.observation->usage, set);
    add_bpf(*report.observation, set);
    add_stall_metrics(*report.observation, set);
    add_wait_metrics(*report.observation, set);
  }
  return set;
}

}  // namespace

std::string render_metrics(const Report& report) { return collect_metrics(report).serialize(); }

std::set<std::string> metric_names() {
  // A metric is declared even if it has no series, unless its whole feature is off.
  const Audit everything_on{
      .dying_cgroups = 0, .corrections = {{{"", Outcome::kApplied}, 0}}, .ignore_file_error = ""};
  return collect_metrics({std::make_shared<Audit>(everything_on), std::make_shared<Observation>()})
      .names();
}

}  // namespace cpuwarden
