#pragma once

#include <string>
#include <vector>

#include "agent/io/wire.h"
#include "agent/node/derive/sizing/sizing.h"
#include "agent/node/derive/verdict.h"
#include "agent/report/pod_waits.h"

namespace cpuwarden {

// What the history holds, and its JSON. The files, the routes and captures all use the same.

// The type of each record in the log.
inline constexpr char kDemandRecord = 'd';
inline constexpr char kEventRecord = 'e';
inline constexpr char kFindingRecord = 'f';
inline constexpr char kLongWaitRecord = 'l';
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

// A finding above info, in a minute in which it was open.
struct OpenFinding {
  TimeRange range;
  std::string id;
  std::string kind;
  Severity severity = Severity::kWarning;
  WallTime since;
  PodName pod;
  CpuSet cpus;
  std::string message;
  std::string advice;

  OpenFinding& operator+=(const OpenFinding& later);
};

void describe(Wire& wire, PodName& pod);
void describe(Wire& wire, HistoryEvent& event);
void describe(Wire& wire, OpenFinding& finding);
void describe(Wire& wire, StallPart& part);
void describe(Wire& wire, Stall& stall);
void describe(Wire& wire, CulpritTime& time);
void describe(Wire& wire, PodStalls& stalls);
void describe(Wire& wire, Blame& blame);
void describe(Wire& wire, PodWaits& waits);
void describe(Wire& wire, ContainerDemand& demand);
void describe(Wire& wire, CpuSpec& spec);
void describe(Wire& wire, LimitForecast& forecast);
void describe(Wire& wire, ContainerSizing& sizing);
void describe(Wire& wire, Verdict& verdict);
void describe(Wire& wire, Remedy& remedy);
// As `remedy`, and its parts as `advice`, `command` and `boot_parameter`.
void describe_with_parts(Wire& wire, Remedy& remedy);
// As `since` and `until`, which are left out while it is empty.
void describe(Wire& wire, TimeRange& range);

// The history's sums are of far more than a day.
template <typename Record>
Record from_history(Json json) {
  return from_wire<Record>(json, kLongestTotal);
}

// Unset unless the text is JSON.
template <typename Record>
std::optional<Record> parse_record(std::string_view text) {
  const auto document = Document::parse(text);
  return document ? std::optional(from_history<Record>(document->root())) : std::nullopt;
}

}  // namespace cpuwarden
