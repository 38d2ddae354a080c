#include "exporters/stall_metrics.h"

#include <limits>

namespace cpuwarden {
namespace {

void add_cpu_stalls(const StallTotals& totals, MetricSet& set) {
  const Metric time =
      set.counter("cpu_stall_seconds_total",
                  "Time that an exclusive CPU's owner wanted it and did not have it.");
  const Metric count =
      set.counter("cpu_stalls_total", "Stalls, by the cause of their largest part.");
  for (const auto& [cpu, causes] : totals.cpus) {
    for (std::size_t cause = 0; cause < causes.size(); ++cause) {
      const Labels labels = {{"cpu", std::to_string(cpu)},
                             {"cause", std::string(kCauseNames.at(cause))}};
      time.add(labels, to_seconds(causes.at(cause).time));
      count.add(labels, static_cast<double>(causes.at(cause).stalls));
    }
  }
}

prometheus::ClientMetric::Histogram histogram_of(const PodStallTotals& pod) {
  prometheus::ClientMetric::Histogram histogram{.sample_sum = to_seconds(pod.time)};
  for (std::size_t bucket = 0; bucket < pod.buckets.size(); ++bucket) {
    histogram.sample_count += pod.buckets.at(bucket);
    histogram.bucket.push_back({.cumulative_count = histogram.sample_count,
                                .upper_bound = bucket < kStallBounds.size()
                                                   ? to_seconds(kStallBounds.at(bucket))
                                                   : std::numeric_limits<double>::infinity()});
  }
  return histogram;
}

void add_pod_stalls(const StallTotals& totals, MetricSet& set) {
  const Metric histogram =
      set.histogram("pod_stall_duration_seconds", "The length of a pinned pod's stalls.");
  const Metric culprits = set.counter("pod_stall_culprit_seconds_total",
                                      "A pinned pod's stalled time, by its largest culprits.");
  const Metric siblings =
      set.counter("pod_sibling_busy_seconds_total",
                  "Time that others ran on the other threads of a pinned pod's cores.");
  for (const auto& [name, pod] : totals.pods) {
    const Labels labels = {{"namespace", name.ns}, {"pod", name.name}};
    histogram.add(labels, histogram_of(pod));
    siblings.add(labels, to_seconds(pod.sibling_busy));
    std::map<Culprit, Duration> all = pod.culprits;  // a process may be named "other"
    for (std::size_t cause = 0; cause < pod.others.size(); ++cause) {
      if (pod.others.at(cause) > 0s) {
        all[{.cause = static_cast<Cause>(cause), .name = "other"}] += pod.others.at(cause);
      }
    }
    for (const auto& [culprit, time] : all) {
      culprits.add({labels.front(),
                    labels.back(),
                    {"cause", std::string(name_of(culprit.cause))},
                    {"culprit", culprit.name},
                    {"origin", culprit.origin}},
                   to_seconds(time));
    }
  }
}

}  // namespace

void add_stall_metrics(const Observation& observation, MetricSet& set) {
  add_cpu_stalls(observation.stall_totals, set);
  add_pod_stalls(observation.stall_totals, set);
  const Metric lost =
      set.counter("stall_records_lost_total", "Stalls, interrupts and events that have no record.");
  lost.add({{"where", "kernel"}}, static_cast<double>(observation.stall_totals.dropped));
  lost.add({{"where", "nested"}}, static_cast<double>(observation.stall_totals.missed));
  lost.add({{"where", "history"}}, static_cast<double>(observation.history_dropped));
  const Metric is_writable = set.gauge("history_ok", "0 while the history can't be written.");
  const Metric given_up = set.counter("history_files_given_up_total",
                                      "Old files of the history that gave way to a full disk.");
  if (observation.history_ok) {
    is_writable.add({}, *observation.history_ok ? 1 : 0);
    given_up.add({}, static_cast<double>(observation.history_files_given_up));
  }
}

}  // namespace cpuwarden
