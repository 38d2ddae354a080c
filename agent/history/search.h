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

struct FoundStalls {
  std::vector<Stall> stalls;  // the longest, in order of time
  std::size_t omitted = 0;    // those past the limit
  std::vector<PodStalls>
      pods;  // the most stalled first; the sums of the minutes that the range touches
  std::size_t damaged = 0;

  [[nodiscard]] std::uint64_t dropped() const;
};

struct FoundEvents {
  std::vector<HistoryEvent> events;  // the latest, in order of time
  std::size_t omitted = 0;
  std::size_t damaged = 0;
};

FoundStalls find_stalls(const LogSource& log, const HistoryFilter& filter);
// With a pod in the filter, events about no pod are found too.
FoundEvents find_events(const LogSource& log, const HistoryFilter& filter);
// Whether any record, of any time, is about the filter's namespace and pod.
bool has_records_of(const LogSource& log, const HistoryFilter& filter);

// These start an answer of the routes. The decoders read one.
JsonObject stalls_json(const std::string& node, const FoundStalls& found);
JsonObject events_json(const std::string& node, const FoundEvents& found);
FoundStalls decode_stalls(Json answer);
FoundEvents decode_events(Json answer);

}  // namespace cpuwarden
