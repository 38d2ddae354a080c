#pragma once

#include <functional>
#include <optional>

#include "agent/history/records.h"
#include "agent/history/segment_log.h"

namespace cpuwarden {

// Questions to the history.

struct HistoryFilter {
  WallTime since;
  WallTime until = WallTime::max();
  std::string ns;   // empty for all
  std::string pod;  // likewise
  std::optional<int> cpu;
  Duration min{};
  std::size_t limit = 1000;

  [[nodiscard]] bool has(const PodName& name) const {
    return (ns.empty() || ns == name.ns) && (pod.empty() || pod == name.name);
  }
};

// Visits at least the entries from a time on, and returns the number of damaged ones.
using LogSource = std::function<std::size_t(WallTime, const std::function<void(const LogEntry&)>&)>;

struct SearchResult {
  std::string node;
  std::optional<WallTime> begins;  // the history's start
  std::size_t omitted = 0;         // the records past the limit
  std::size_t damaged = 0;
};

struct FoundStalls : SearchResult {
  std::vector<Stall> stalls;  // the longest, in order of time
  // The most stalled first; the sums of the minutes that the range touches.
  std::vector<PodStalls> pods;
  std::optional<CpuSet> housekeeping;
  std::string unrecorded_because;
  std::optional<std::vector<std::string>> unseen;  // the causes that this kernel hides

  [[nodiscard]] std::uint64_t dropped() const;
};

struct FoundEvents : SearchResult {
  std::vector<HistoryEvent> events;  // the latest, in order of time
};

struct FoundWaits : SearchResult {
  // The longest waiting first; the sums of the minutes that the range touches.
  std::vector<PodWaits> pods;
  std::string unrecorded_because;
};

FoundWaits find_waits(const LogSource& log, const HistoryFilter& filter);
FoundStalls find_stalls(const LogSource& log, const HistoryFilter& filter);
// With a pod in the filter, events about no pod are found too.
FoundEvents find_events(const LogSource& log, const HistoryFilter& filter);
// Whether any record, of any time, is about the filter's namespace and pod.
bool has_records_of(const LogSource& log, const HistoryFilter& filter);

void describe(Wire& wire, FoundStalls& found);
void describe(Wire& wire, FoundEvents& found);
void describe(Wire& wire, FoundWaits& found);

}  // namespace cpuwarden
