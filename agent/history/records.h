#pragma once

#include <string>
#include <vector>
#include "agent/io/json.h"
#include "agent/io/json_writer.h"
#include "agent/node/state/stall.h"

namespace cpuwarden {

// What the history holds, and its JSON. The files, the routes and captures all use the same.

// The type of each record in the log.
inline constexpr char kEventRecord = 'e';
inline constexpr char kStallRecord = 's';
inline constexpr char kTotalsRecord = 't';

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
  Duration recorded{};  // summed over its CPUs, as are the times below
  Duration stalled{};
  Duration stolen{};          // by the hypervisor, which no tracepoint shows
  std::uint64_t dropped = 0;  // stalls over the threshold that have no record
  std::vector<CulpritTime> culprits;

  PodStalls& operator+=(const PodStalls& other);
};

JsonObject event_json(const HistoryEvent& event);
JsonObject stall_json(const Stall& stall);
JsonObject culprit_time_json(const CulpritTime& time);
JsonObject pod_stalls_json(const PodStalls& stalls);

// These take any JSON, and keep every number within its range.
HistoryEvent decode_event(Json json);
Stall decode_stall(Json json);
CulpritTime decode_culprit_time(Json json);
PodStalls decode_pod_stalls(Json json);

}  // namespace cpuwarden
