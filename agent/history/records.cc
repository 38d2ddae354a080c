#include "agent/history/records.h"

#include <algorithm>

#include "agent/report/usage.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostCulpritsOfAPod = 64;

void describe_culprit(Wire& wire, Culprit& culprit) {
  wire.choice("cause", culprit.cause, kCauseNames).field("culprit", culprit.name);
  if (wire.is_reading() || culprit.by != UsedBy::kUnknown) {
    wire.choice("by", culprit.by, kUsedByNames);
  }
  wire.if_set("origin", culprit.origin)
      .if_set("sender", culprit.sender)
      .if_set("function", culprit.function)
      .field("irq", culprit.irq);
}

}  // namespace

PodStalls& PodStalls::operator+=(const PodStalls& other) {
  cpus |= other.cpus;
  for (const auto sum : {&PodStalls::recorded, &PodStalls::stalled, &PodStalls::stolen}) {
    this->*sum = std::min(this->*sum + other.*sum, kLongestTotal);
  }
  dropped += other.dropped;
  for (const CulpritTime& culprit : other.culprits) {
    add_time(culprit, culprits);
  }
  if (culprits.size() > 2 * kMostCulpritsOfAPod) {
    keep_largest(kMostCulpritsOfAPod, culprits);
  }
  return *this;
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
  if (wire.is_reading() || stall.is_ongoing) {
    wire.field("ongoing", stall.is_ongoing);
  }
}

void describe(Wire& wire, CulpritTime& time) {
  describe_culprit(wire, time.culprit);
  wire.field("cpus", time.cpus).field("seconds", time.total).field("stalls", time.stalls);
}

void describe(Wire& wire, PodStalls& stalls) {
  describe(wire.field("time", stalls.time), stalls.pod);
  wire.field("cpus", stalls.cpus)
      .field("recorded_seconds", stalls.recorded)
      .field("stalled_seconds", stalls.stalled)
      .field("steal_seconds", stalls.stolen)
      .field("dropped", stalls.dropped)
      .field("culprits", stalls.culprits);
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
  if (wire.is_reading() || blame.found_no_row) {
    wire.field("table_full", blame.found_no_row);
  }
  if (wire.is_reading() && party != WaitParty{}) {
    blame.party = std::make_shared<const WaitParty>(std::move(party));
  }
}

void describe(Wire& wire, PodWaits& waits) {
  Duration waited = waits.waited();
  describe(wire.if_set("node", waits.node), waits.pod);
  wire.field("workload", waits.workload)
      .field("time", waits.time)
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

}  // namespace cpuwarden
