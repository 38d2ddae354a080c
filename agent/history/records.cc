#include "agent/history/records.h"

#include <algorithm>

#include "agent/report/usage.h"

namespace cpuwarden {
namespace {

void describe_flag(Wire& wire, std::string_view key, bool& flag) {
  if (wire.is_reading() || flag) {
    wire.field(key, flag);
  }
}

void describe_if_any(Wire& wire, std::string_view key, Duration& time) {
  if (wire.is_reading() || time > 0s) {
    wire.field(key, time);
  }
}

void describe_culprit(Wire& wire, Culprit& culprit) {
  wire.choice("cause", culprit.cause, kCauseNames).field("culprit", culprit.name);
  if (wire.is_reading() || culprit.by != UsedBy::kUnknown) {
    wire.choice("by", culprit.by, kUsedByNames);
  }
  wire.if_set("origin", culprit.origin)
      .if_set("sender", culprit.sender)
      .if_set("function", culprit.function)
      .field("irq", culprit.irq);
  describe_flag(wire, "allowed", culprit.is_allowed);
  describe_flag(wire, "realtime", culprit.is_realtime);
}

void describe_if_any(Wire& wire, std::string_view key, Quantity& amount) {
  if (wire.is_reading() || !amount.is_zero()) {
    wire.field(key, amount);
  }
}

void describe_use(Wire& wire, ContainerUse& use) {
  wire.field("time", use.range.since)
      .field("until", use.range.until)
      .field("namespace", use.pod.ns)
      .if_set("pod", use.pod.name)
      .field("container", use.container)
      .field("workload", use.workload)
      .field("spec", use.spec);
  describe_if_any(wire, "limit", use.limit);
  describe_flag(wire, "unusual_period", use.has_unusual_period);
  wire.field("exclusive_cpus", use.exclusive_cpus)
      .field("observed_seconds", use.observed)
      .field("ran_seconds", use.ran)
      .field("throttled_seconds", use.throttled)
      .field("waited_for_others_seconds", use.waited_for_others)
      .field("caused_over_request_seconds", use.caused_over_request)
      .field("idle_pinned_seconds", use.idle_pinned)
      .field("periods", use.periods)
      .field("throttled_periods", use.throttled_periods);
  describe_if_any(wire, "overdue_seconds", use.overdue);
  describe_if_any(wire, "hidden_at", use.hidden_at);
}

}  // namespace

OpenFinding& OpenFinding::operator+=(const OpenFinding& later) {
  TimeRange both = range;
  both |= later.range;
  *this = later;
  range = both;
  return *this;
}

void describe(Wire& wire, TimeRange& range) {
  if (wire.is_reading() || !range.empty()) {
    wire.field("since", range.since).field("until", range.until);
  }
}

void describe(Wire& wire, OpenFinding& finding) {
  wire.field("time", finding.range.since)
      .field("until", finding.range.until)
      .field("id", finding.id)
      .field("kind", finding.kind)
      .choice("severity", finding.severity, kSeverityNames)
      .field("since", finding.since)
      .if_set("namespace", finding.pod.ns)
      .if_set("pod", finding.pod.name)
      .if_set("cpus", finding.cpus)
      .field("message", finding.message)
      .field("advice", finding.advice);
}

void describe(Wire& wire, StallPart& part) {
  describe_culprit(wire.field("seconds", part.length), part.culprit);
  wire.field("pid", part.pid);
}

void describe(Wire& wire, PodName& pod) { wire.field("namespace", pod.ns).field("pod", pod.name); }

void describe(Wire& wire, HistoryEvent& event) {
  wire.field("time", event.time)
      .field("type", event.type)
      .field("message", event.message)
      .if_set("namespace", event.pod.ns)
      .if_set("pod", event.pod.name)
      .if_set("cpus", event.cpus)
      .if_set("kind", event.kind);
}

void describe(Wire& wire, Stall& stall) {
  wire.field("time", stall.time).field("seconds", stall.length).id("cpu", stall.cpu);
  describe(wire, stall.pod);
  describe_culprit(wire.field("container", stall.container), stall.culprit);
  describe_flag(wire, "ongoing", stall.is_ongoing);
  wire.if_set("pod_uid", stall.pod_uid)
      .field("pid", stall.pid)
      .if_set("thread", stall.thread)
      .field("tid", stall.tid)
      .if_set("parts", stall.parts)
      .if_set("stack", stall.stack);
}

void describe(Wire& wire, CulpritTime& time) {
  describe_culprit(wire, time.culprit);
  wire.field("cpus", time.cpus)
      .field("seconds", time.total)
      .field("stalls", time.stalls)
      .field("busiest_cpu_seconds", time.on_busiest_cpu);
}

void describe(Wire& wire, PodStalls& stalls) {
  describe(wire.field("time", stalls.range.since).field("until", stalls.range.until), stalls.pod);
  wire.if_set("pod_uid", stalls.pod_uid)
      .field("cpus", stalls.cpus)
      .field("recorded_seconds", stalls.recorded)
      .field("stalled_seconds", stalls.stalled)
      .field("steal_seconds", stalls.stolen)
      .field("dropped", stalls.dropped)
      .field("budget_seconds", stalls.budget);
  describe_if_any(wire, "self_wait_seconds", stalls.queued);
  wire.field("culprits", stalls.culprits);
  // Format 1 has no end.
  if (wire.is_reading() && stalls.range.empty() && stalls.range.since != WallTime::max()) {
    stalls.range.until = stalls.range.since +
                         std::min<Duration>(stalls.recorded / std::max(1, stalls.cpus.size()), 24h);
  }
}

void describe(Wire& wire, Blame& blame) {
  WaitParty party = blame.party ? *blame.party : WaitParty{};
  std::string reason(blame.reason());
  wire.choice("cause", blame.cause, kWaitCauseNames)
      .field("seconds", blame.time)
      .if_set("namespace", party.pod.ns)
      .if_set("pod", party.pod.name)
      .if_set("workload", party.workload)
      .if_set("unit", party.account.unit)
      .if_set("reason", reason);
  describe_flag(wire, "table_full", blame.found_no_row);
  if (wire.is_reading() && party != WaitParty{}) {
    blame.party = std::make_shared<const WaitParty>(std::move(party));
  }
}

void describe(Wire& wire, PodWaits& waits) {
  Duration waited = waits.waited();
  describe(wire.if_set("node", waits.node), waits.pod);
  wire.field("workload", waits.workload)
      .field("time", waits.range.since)
      .field("until", waits.range.until)
      .field("recorded_seconds", waits.recorded)
      .field("ran_seconds", waits.ran)
      .field("waited_seconds", waited)
      .group("causes",
             [&](Wire& causes) {
               for (std::size_t cause = 0; cause < waits.causes.size(); ++cause) {
                 causes.field(kWaitCauseNames.at(cause), waits.causes.at(cause));
               }
             })
      .field("culprits", waits.culprits);
}

void describe(Wire& wire, ContainerDemand& demand) {
  describe_use(wire, demand);
  wire.group("curve", [&](Wire& curve) {
    curve.field("unthrottled_periods", demand.curve.unthrottled_periods)
        .if_set("periods", demand.curve.periods)
        .if_set("throttled", demand.curve.throttled)
        .if_set("throttled_with_burst", demand.curve.throttled_with_burst);
  });
}

void describe(Wire& wire, CpuSpec& spec) {
  wire.if_set("workload_kind", spec.workload_kind);
  describe_if_any(wire, "request", spec.request);
  describe_if_any(wire, "limit", spec.limit);
  describe_flag(wire, "guaranteed", spec.is_guaranteed);
}

void describe(Wire& wire, LimitForecast& forecast) {
  wire.field("limit", forecast.limit)
      .field("periods", forecast.periods)
      .field("throttled_share", forecast.throttled_share)
      .field("worst_hour_throttled_share", forecast.in_the_worst_hour)
      .field("throttled_share_with_burst", forecast.with_burst);
}

// What follows from the other fields is written for people's scripts, and not read back.
void describe(Wire& wire, ContainerSizing& sizing) {
  describe_use(wire, sizing);
  wire.field("running_pods", sizing.running_pods)
      .field("wanted", sizing.wanted)
      .field("needed_limit", sizing.needed_limit)
      .field("peak_limit", sizing.peak_limit)
      .field("at_present_limit", sizing.at_present_limit)
      .field("forecast", sizing.forecast)
      .field("free_cpus", sizing.free_cpus)
      .field("advice", sizing.advice);
  if (wire.is_reading() || !sizing.remedy.summary.empty()) {
    wire.field("remedy", sizing.remedy);
  }
  if (!wire.is_reading()) {
    Quantity use = sizing.mean_use();
    Quantity request = sizing.needed_request();
    Quantity spare = sizing.spare_cpus();
    double share = sizing.throttled_share();
    bool is_lower_bound = sizing.is_lower_bound();
    int to_pin = sizing.cpus_to_pin();
    wire.field("mean_use", use)
        .field("throttled_share", share)
        .field("needed_request", request)
        .field("lower_bound", is_lower_bound)
        .field("spare_cpus", spare)
        .field("cpus_to_pin", to_pin);
  }
}

void describe(Wire& wire, Verdict& verdict) {
  std::string summary = wire.is_reading() ? "" : verdict.sentence(rfc3339);
  describe(wire, verdict.pod);
  describe(wire, verdict.range);
  wire.field("harms", verdict.harms)
      .field("summary", summary)
      .if_set("cause", verdict.cause)
      .if_set("culprit", verdict.culprit)
      .if_set("cpus", verdict.cpus)
      .field("lost_seconds", verdict.lost)
      .field("share", verdict.share)
      .field("worst", verdict.worst)
      .field("over_budget_seconds", verdict.budget);
  describe_with_parts(wire, verdict.remedy);
}

void describe(Wire& wire, Remedy& remedy) {
  std::string run_on = remedy.is_for_kubectl ? "kubectl" : "node";
  wire.field("name", remedy.name)
      .field("summary", remedy.summary)
      .field("run_on", run_on)
      .field("command", remedy.command)
      .field("undo", remedy.undo)
      .if_set("boot_parameter", remedy.boot_parameter)
      .field("persists", remedy.persists);
  describe_flag(wire, "needs_login", remedy.needs_login);
  if (wire.is_reading()) {
    remedy.is_for_kubectl = run_on == "kubectl";
  }
}

void describe_with_parts(Wire& wire, Remedy& remedy) {
  std::string advice = remedy.describe();
  wire.if_set("advice", wire.is_reading() ? remedy.summary : advice)
      .if_set("command", remedy.command)
      .if_set("boot_parameter", remedy.boot_parameter);
  if (wire.is_reading() || !remedy.summary.empty()) {
    wire.field("remedy", remedy);
  }
}

}  // namespace cpuwarden
