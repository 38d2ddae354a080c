#pragma once

#include <functional>
#include <optional>

#include "agent/history/records.h"
#include "agent/history/segment.h"

namespace cpuwarden {

// Questions to the history. Totals are kept for whole minutes, or for longer spans, so an answer
// may cover more than was asked for. It says what it covers.

struct HistoryFilter {
  WallTime since;
  WallTime until = WallTime::max();
  std::string ns;   // empty for all
  std::string pod;  // likewise
  std::optional<int> cpu;
  Duration min{};
  std::size_t limit = 1000;
  std::function<bool()> goes_on = [] { return true; };  // false once nobody waits for the answer
  // Is told of each record of totals that is summed, with the time that it lost.
  std::function<void(TimeRange, Duration)> on_totals = [](TimeRange, Duration) {};

  [[nodiscard]] TimeRange range() const { return {since, until}; }
  [[nodiscard]] bool has(const PodName& name) const {
    return (ns.empty() || ns == name.ns) && (pod.empty() || pod == name.name);
  }
};

struct SearchResult {
  std::string node;
  std::optional<WallTime> begins;  // the history's start
  TimeRange covers;
  std::size_t omitted = 0;  // the records past the limit
  std::size_t damaged = 0;
  std::string trouble;  // with writing the history
};

struct FoundStalls : SearchResult {
  std::vector<Stall> stalls;    // the longest, in order of time
  std::vector<PodStalls> pods;  // the most stalled first
  std::optional<CpuSet> housekeeping;
  std::string unrecorded_because;
  std::optional<std::vector<std::string>> unseen;  // the causes that this kernel hides
  // Remedies depend on the node. The agent knows that, and others have the agent's verdicts.
  std::shared_ptr<const NodeTraits> traits;
  std::vector<Verdict> agents_verdicts;

  [[nodiscard]] std::uint64_t dropped() const;
  // One for each pod that has totals or a stall, the harmed first.
  [[nodiscard]] std::vector<Verdict> verdicts() const;
};

struct FoundEvents : SearchResult {
  std::vector<HistoryEvent> events;  // the latest, in order of time
  std::vector<OpenFinding> open_findings;
};

struct FoundWaits : SearchResult {
  std::vector<PodWaits> pods;  // the longest waiting first
  std::vector<Stall> longest;  // in order of time
  std::string unrecorded_because;
};

struct FoundSizing : SearchResult {
  double throttled_target = 0;
  std::vector<ContainerSizing> containers;
  std::string unrecorded_because;
};

FoundStalls find_stalls(const HistoryReader& history, const HistoryFilter& filter);
FoundWaits find_waits(const HistoryReader& history, const HistoryFilter& filter);
// It leaves the advice, and what only the node knows, to the caller.
FoundSizing find_sizing(const HistoryReader& history, const HistoryFilter& filter,
                        const SizingTarget& target);
// With a pod in the filter, events about no pod are found too.
FoundEvents find_events(const HistoryReader& history, const HistoryFilter& filter);
// Each record of totals in the range, as it is.
std::vector<PodStalls> stall_totals_in(const HistoryReader& history, TimeRange range);
// Whether any record, of any time, is about the filter's namespace and pod.
bool has_records_of(const HistoryReader& history, const HistoryFilter& filter);

// By the pod's stalls if it was pinned then, and otherwise by its waits.
Verdict judge(const PodName& pod, const FoundStalls& stalls, const FoundWaits& waits);

void describe(Wire& wire, FoundStalls& found);
void describe(Wire& wire, FoundEvents& found);
void describe(Wire& wire, FoundWaits& found);
void describe(Wire& wire, FoundSizing& found);

}  // namespace cpuwarden
