#include "exporters/wait_metrics.h"

namespace cpuwarden {
namespace {

void add_causes(const Usage& usage, MetricSet& set) {
  const Metric time = set.counter("container_wait_seconds_total",
                                  "Time that a container's threads waited, by cause.");
  for (const auto& [name, used] : usage.containers) {
    Labels labels = {{"namespace", name.pod.ns},
                     {"pod", name.pod.name},
                     {"container", name.container},
                     {"cause", ""}};
    for (std::size_t cause = 0; cause < used.waits.size(); ++cause) {
      if (used.waits.at(cause) > 0s) {
        labels.back().second = kWaitCauseNames.at(cause);
        time.add(labels, to_seconds(used.waits.at(cause)));
      }
    }
  }
}

void add_culprits(const WaitTotals& totals, MetricSet& set) {
  const Metric culprits =
      set.counter("pod_wait_culprit_seconds_total",
                  "Time that a pod waited for others, by its largest culprits.");
  for (const auto& [name, pod] : totals.pods) {
    std::map<PodName, Duration> all = pod.culprits;  // a unit may be named "other"
    all[{.name = "other"}] += pod.others;
    for (const auto& [culprit, time] : all) {
      culprits.add({{"namespace", name.ns},
                    {"pod", name.name},
                    {"culprit_namespace", culprit.ns},
                    {"culprit", culprit.name}},
                   to_seconds(time));
    }
  }
  const Metric caused = set.counter("workload_wait_caused_seconds_total",
                                    "Time that other pods waited for a workload's pods.");
  for (const auto& [workload, times] : totals.workloads) {
    for (const auto& [is_over, time] : times) {
      caused.add({{"namespace", workload.ns},
                  {"workload", workload.name},
                  {"over_request", is_over ? fmt::format("{}", *is_over) : "unknown"}},
                 to_seconds(time));
    }
  }
}

}  // namespace

void add_wait_metrics(const Observation& observation, MetricSet& set) {
  add_causes(observation.usage, set);
  add_culprits(observation.wait_totals, set);
  const Metric needed = set.gauge(
      "container_cpu_limit_needed_cores",
      "The least limit that throttles at most 1% of the periods, in this hour and the last.");
  for (const auto& [name, limit] : observation.needed_limits) {
    needed.add({{"namespace", name.pod.ns}, {"pod", name.pod.name}, {"container", name.container}},
               limit.to_double());
  }
  set.counter("wait_unnamed_seconds_total",
              "Waits whose culprit found no room in the kernel's tables.")
      .add({}, to_seconds(observation.wait_totals.found_no_row));
}

}  // namespace cpuwarden
