#include "agent/history/search.h"

#include <algorithm>
#include <map>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

constexpr int kHistorySchema = 1;
constexpr std::size_t kMostPods = 1000;
constexpr std::size_t kMostCulpritsShown = 20;

// Keeps the `limit` items that come first by `order`, in bounded memory.
template <typename Item, typename Order>
void keep_first(std::size_t limit, std::vector<Item>& items, std::size_t& omitted, Order order) {
  std::ranges::stable_sort(items, order);
  omitted += items.size() - std::min(items.size(), limit);
  items.resize(std::min(items.size(), limit));
}

// Most records of other pods are told without parsing them.
class PodTest {
 public:
  explicit PodTest(const HistoryFilter& filter)
      : part_(filter.pod.empty() ? "" : "\"pod\":" + json_string(filter.pod)) {}

  [[nodiscard]] bool may_pass(const LogEntry& entry) const { return entry.json.contains(part_); }

 private:
  std::string part_;
};

// A minute is read a moment after it ends, and that moment does not put it into the next.
bool is_in_range(WallTime start, Duration span, const HistoryFilter& filter) {
  const Duration overlap = std::min(start + span, filter.until) - std::max(start, filter.since);
  return overlap >= std::min<Duration>({1s, span / 2, (filter.until - filter.since) / 2});
}

void add_minute(PodStalls minute, const HistoryFilter& filter, std::map<PodName, PodStalls>& pods) {
  const Duration span = minute.recorded / std::max(1, minute.cpus.size());
  if (!filter.has(minute.pod) || !is_in_range(minute.time, span, filter) ||
      (filter.cpu && !minute.cpus.contains(*filter.cpu)) ||
      (pods.size() >= kMostPods && !pods.contains(minute.pod))) {
    return;
  }
  std::erase_if(minute.culprits, [&](const CulpritTime& time) {
    return filter.cpu && !time.cpus.contains(*filter.cpu);
  });
  pods.try_emplace(minute.pod, PodStalls{.time = minute.time, .pod = minute.pod}).first->second +=
      minute;
}

void describe_result(Wire& wire, SearchResult& result) {
  int schema = kHistorySchema;
  wire.field("schema", schema)
      .field("node", result.node)
      .field("begins", result.begins)
      .field("omitted", result.omitted)
      .field("damaged", result.damaged);
}

}  // namespace

std::uint64_t FoundStalls::dropped() const {
  std::uint64_t sum = 0;
  for (const PodStalls& pod : pods) {
    sum += pod.dropped;
  }
  return sum;
}

FoundStalls find_stalls(const LogSource& log, const HistoryFilter& filter) {
  FoundStalls found;
  std::map<PodName, PodStalls> pods;
  const PodTest test(filter);
  const auto is_longer = [](const Stall& a, const Stall& b) { return a.length > b.length; };
  // A record's time in the log is its end.
  found.damaged = log(filter.since, [&](const LogEntry& entry) {
    const auto record =
        entry.type != kEventRecord && entry.time >= filter.since && test.may_pass(entry)
            ? Document::parse(entry.json)
            : fail("not wanted");
    if (record && entry.type == kTotalsRecord) {
      if (auto minute = from_history<PodStalls>(record->root()); minute.time < filter.until) {
        add_minute(std::move(minute), filter, pods);
      }
    } else if (record && entry.type == kStallRecord) {
      if (auto stall = from_history<Stall>(record->root());
          filter.has(stall.pod) && stall.time <= filter.until && stall.length >= filter.min &&
          filter.cpu.value_or(stall.cpu) == stall.cpu) {
        found.stalls.push_back(std::move(stall));
      }
    }
    if (found.stalls.size() > 2 * filter.limit) {
      keep_first(filter.limit, found.stalls, found.omitted, is_longer);
    }
  });
  keep_first(filter.limit, found.stalls, found.omitted, is_longer);
  std::ranges::stable_sort(found.stalls, {}, &Stall::time);
  for (auto& [name, pod] : pods) {
    keep_largest(kMostCulpritsShown, pod.culprits);
    found.pods.push_back(std::move(pod));
  }
  std::ranges::stable_sort(found.pods, std::greater{}, &PodStalls::stalled);
  return found;
}

FoundWaits find_waits(const LogSource& log, const HistoryFilter& filter) {
  FoundWaits found;
  std::map<PodName, PodWaits> pods;
  const PodTest test(filter);
  const auto waited_longer = [](const PodWaits& a, const PodWaits& b) {
    return a.waited() > b.waited();
  };
  found.damaged = log(filter.since, [&](const LogEntry& entry) {
    const auto record = entry.type == kWaitsRecord && entry.time >= filter.since &&
                                entry.time - 2min < filter.until && test.may_pass(entry)
                            ? Document::parse(entry.json)
                            : fail("not wanted");
    const auto minute = record ? from_history<PodWaits>(record->root()) : PodWaits{};
    if (!record || !filter.has(minute.pod) || !is_in_range(minute.time, minute.recorded, filter)) {
      return;
    }
    if (const auto [pod, is_new] = pods.try_emplace(minute.pod, minute); !is_new) {
      pod->second += minute;
      pod->second.recorded = std::min(pod->second.recorded + minute.recorded, kLongestTotal);
    }
  });
  for (auto& [name, pod] : pods) {
    pod.keep_largest(kMostCulpritsShown);
    found.pods.push_back(std::move(pod));
  }
  keep_first(filter.limit, found.pods, found.omitted, waited_longer);
  return found;
}

FoundEvents find_events(const LogSource& log, const HistoryFilter& filter) {
  FoundEvents found;
  std::deque<HistoryEvent> latest;
  found.damaged = log(filter.since, [&](const LogEntry& entry) {
    const auto record =
        entry.type == kEventRecord && entry.time >= filter.since && entry.time <= filter.until
            ? Document::parse(entry.json)
            : fail("not wanted");
    if (!record) {
      return;
    }
    if (auto event = from_history<HistoryEvent>(record->root());
        event.pod.name.empty() || filter.has(event.pod)) {
      latest.push_back(std::move(event));
    }
    for (; latest.size() > filter.limit; latest.pop_front()) {
      ++found.omitted;
    }
  });
  std::ranges::move(latest, std::back_inserter(found.events));
  std::ranges::stable_sort(found.events, {}, &HistoryEvent::time);
  return found;
}

bool has_records_of(const LogSource& log, const HistoryFilter& filter) {
  const PodTest test(filter);
  const std::string ns = filter.ns.empty() ? "" : "\"namespace\":" + json_string(filter.ns);
  bool has_one = false;
  log({}, [&](const LogEntry& entry) {
    has_one = has_one || (test.may_pass(entry) && entry.json.contains(ns));
  });
  return has_one;
}

void describe(Wire& wire, FoundStalls& found) {
  describe_result(wire, found);
  std::uint64_t dropped = found.dropped();
  wire.field("dropped", dropped)
      .field("stalls", found.stalls)
      .field("pods", found.pods)
      .field("housekeeping_cpus", found.housekeeping)
      .if_set("unrecorded_because", found.unrecorded_because)
      .field("unseen", found.unseen);
}

void describe(Wire& wire, FoundWaits& found) {
  describe_result(wire, found);
  wire.field("pods", found.pods).if_set("unrecorded_because", found.unrecorded_because);
}

void describe(Wire& wire, FoundEvents& found) {
  describe_result(wire, found);
  wire.field("events", found.events);
}

}  // namespace cpuwarden
