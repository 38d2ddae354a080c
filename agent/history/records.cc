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

}  // namespace cpuwarden
