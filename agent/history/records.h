#pragma once

#include <string>
#include <vector>

#include "agent/io/wire.h"
#include "agent/node/state/stall.h"
#include "agent/report/pod_waits.h"

namespace cpuwarden {

// What the history holds, and its JSON. The files, the routes and captures all use the same.

// The type of each record in the log.
inline constexpr char kEventRecord = 'e';
inline constexpr char kStallRecord = 's';
inline constexpr char kTotalsRecord = 't';
inline constexpr char kWaitsRecord = 'w';

struct HistoryEvent {
  WallTime time;
  std::string type;
  std::string message;
  PodName pod;
  CpuSet cpus;
  std::string kind;  // of a finding
};

// All the stalls of one pod, however short, in a minute or in a sum of minutes.
struct PodStalls {
  WallTime time;  // the start
  PodName pod;
  CpuSet cpus;
  Duration recorded{};  // summed over the pod's CPUs, as are the times below
  Duration stalled{};
  Duration stolen{};          // by the hypervisor, which no tracepoint shows
  std::uint64_t dropped = 0;  // stalls over the threshold that have no record
  std::vector<CulpritTime> culprits;

  PodStalls& operator+=(const PodStalls& other);
};

void describe(Wire& wire, PodName& pod);
void describe(Wire& wire, HistoryEvent& event);
void describe(Wire& wire, Stall& stall);
void describe(Wire& wire, CulpritTime& time);
void describe(Wire& wire, PodStalls& stalls);
void describe(Wire& wire, Blame& blame);
void describe(Wire& wire, PodWaits& waits);

// The history's sums are of far more than a day.
template <typename Record>
Record from_history(Json json) {
  return from_wire<Record>(json, kLongestTotal);
}

}  // namespace cpuwarden
