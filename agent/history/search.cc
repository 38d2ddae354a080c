#include "agent/history/search.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "agent/base/text.h"
#include "agent/history/format1.h"
#include "agent/report/usage.h"

namespace cpuwarden {
namespace {

constexpr int kHistorySchema = 1;
constexpr std::size_t kMostPods = 10'000;
constexpr std::size_t kMostCulpritsShown = 20;

// Keeps the `limit` items that come first by `order`.
template <typename Item, typename Order>
void keep_first(std::size_t limit, std::vector<Item>& items, std::size_t& omitted, Order order) {
  std::ranges::stable_sort(items, order);
  omitted += items.size() - std::min(items.size(), limit);
  items.resize(std::min(items.size(), limit));
}

// Whether the first field of this name has the value. Any later one is a culprit's.
class FieldTest {
 public:
  FieldTest(std::string_view name, const std::string& value)
      : key_(json_string(name) + ':'), field_(value.empty() ? "" : key_ + json_string(value)) {}

  [[nodiscard]] bool passes(std::string_view json) const {
    return field_.empty() ||
           json.substr(std::min(json.find(key_), json.size())).starts_with(field_);
  }

 private:
  std::string key_;
  std::string field_;
};

// Tells the records of other pods without parsing them.
class PodTest {
 public:
  explicit PodTest(const HistoryFilter& filter)
      : ns_("namespace", filter.ns), pod_("pod", filter.pod) {}

  [[nodiscard]] bool passes(std::string_view json) const {
    return pod_.passes(json) && ns_.passes(json);
  }

 private:
  FieldTest ns_;
  FieldTest pod_;
};

// Format 1 did not follow the clock's minutes, so a record that only grazes the range is left out.
bool is_in_range(TimeRange totals, const HistoryFilter& filter) {
  const Duration overlap = (totals & filter.range()).length();
  return overlap > 0s &&
         overlap >= std::min<Duration>({1s, totals.length() / 2, filter.range().length() / 2});
}

// The longest stalls or waits that pass the filter, in bounded memory.
class LongestFound {
 public:
  LongestFound(const HistoryFilter& filter, std::size_t limit)
      : filter_(filter),
        limit_(limit),
        first_(start_at(filter.since)),
        last_(start_at(filter.until)) {}

  // The record must be of a pod that passes the filter.
  void offer(std::string_view json) {
    const Duration length = length_in(json);
    if (length < filter_.min) {
      return;
    }
    // This spares parsing nearly all of them.
    if (length <= shortest_ && !filter_.cpu && json >= first_ && json < last_) {
      ++omitted_;
      return;
    }
    if (auto stall = parse_record<Stall>(json);
        stall && filter_.has(stall->pod) && stall->time < filter_.until &&
        stall->range().until >= filter_.since && filter_.cpu.value_or(stall->cpu) == stall->cpu) {
      found_.push_back(std::move(*stall));
    }
    if (found_.size() > 2 * limit_) {
      keep_first(limit_, found_, omitted_, is_longer);
      shortest_ = found_.back().length;
    }
  }

  std::vector<Stall> take(std::size_t& omitted) {
    keep_first(limit_, found_, omitted_, is_longer);
    omitted += omitted_;
    std::ranges::stable_sort(found_, {}, &Stall::time);
    return std::move(found_);
  }

 private:
  // Records begin with their time, and so sort by it as text.
  static std::string start_at(WallTime time) { return R"({"time":")" + rfc3339(time, 6); }
  static bool is_longer(const Stall& a, const Stall& b) { return a.length > b.length; }

  const HistoryFilter& filter_;
  std::size_t limit_;
  std::string first_;
  std::string last_;
  std::vector<Stall> found_;
  Duration shortest_{-1};
  std::size_t omitted_ = 0;
};

template <typename Totals>
void add_totals(const Totals& totals, Duration lost, const HistoryFilter& filter,
                std::map<PodName, Totals>& pods, SearchResult& result) {
  if (filter.has(totals.pod) && is_in_range(totals.range, filter) &&
      (pods.size() < kMostPods || pods.contains(totals.pod))) {
    pods[totals.pod] += totals;
    result.covers |= totals.range;
    filter.on_totals(totals.range, lost);
  }
}

void search(const HistoryReader& history, const HistoryFilter& filter, std::string_view types,
            SearchResult& result, const RecordVisitor& visit) {
  result.damaged = history.read({types, filter.range(), filter.goes_on}, visit);
  if (result.covers.empty()) {
    result.covers = filter.range() & history.range();
  }
}

void describe_result(Wire& wire, SearchResult& result) {
  int schema = kHistorySchema;
  wire.field("schema", schema).field("node", result.node).field("begins", result.begins);
  describe(wire, result.covers);
  wire.field("omitted", result.omitted)
      .field("damaged", result.damaged)
      .if_set("trouble", result.trouble);
}

std::vector<Stall> those_of(const PodName& pod, const std::vector<Stall>& stalls) {
  std::vector<Stall> own;
  std::ranges::copy_if(stalls, std::back_inserter(own),
                       [&](const Stall& one) { return one.pod == pod; });
  return own;
}

}  // namespace

std::uint64_t FoundStalls::dropped() const {
  std::uint64_t sum = 0;
  for (const PodStalls& pod : pods) {
    sum += pod.dropped;
  }
  return sum;
}

std::vector<Verdict> FoundStalls::verdicts() const {
  std::set<PodName> names;
  std::ranges::transform(pods, std::inserter(names, names.end()), &PodStalls::pod);
  std::ranges::transform(stalls, std::inserter(names, names.end()), &Stall::pod);
  std::vector<Verdict> all;
  all.reserve(names.size());
  for (const PodName& name : names) {
    all.push_back(judge(name, *this, {}));
  }
  std::ranges::stable_sort(all, std::greater{},
                           [](const Verdict& one) { return std::pair(one.harms, one.lost); });
  return all;
}

Verdict judge(const PodName& pod, const FoundStalls& stalls, const FoundWaits& waits) {
  if (const auto given = std::ranges::find(stalls.agents_verdicts, pod, &Verdict::pod);
      given != stalls.agents_verdicts.end()) {
    return *given;
  }
  LostTime lost{.pod = pod, .longest = those_of(pod, stalls.stalls), .node = stalls.traits.get()};
  if (const auto totals = std::ranges::find(stalls.pods, pod, &PodStalls::pod);
      totals != stalls.pods.end()) {
    lost.range = totals->range;
    lost.stalls = *totals;
  } else if (!lost.longest.empty()) {  // of the oldest time, only the worst stalls are kept
    lost.range = stalls.covers;
    lost.stalls.emplace();
  } else if (const auto own = std::ranges::find(waits.pods, pod, &PodWaits::pod);
             own != waits.pods.end()) {
    lost.range = own->range;
    lost.waits = *own;
    lost.longest = those_of(pod, waits.longest);
  }
  return judge(lost);
}

FoundStalls find_stalls(const HistoryReader& history, const HistoryFilter& filter) {
  FoundStalls found;
  std::map<PodName, PodStalls> pods;
  const PodTest test(filter);
  LongestFound longest(filter, filter.limit);
  search(history, filter, std::string{kStallRecord, kTotalsRecord}, found,
         [&](char type, std::string_view json) {
           if (!test.passes(json)) {
             return;
           }
           if (type == kStallRecord) {
             longest.offer(json);
           } else if (auto totals = parse_record<PodStalls>(json);
                      totals && (!filter.cpu || totals->cpus.contains(*filter.cpu))) {
             std::erase_if(totals->culprits, [&](const CulpritTime& time) {
               return filter.cpu && !time.cpus.contains(*filter.cpu);
             });
             add_totals(*totals, totals->stalled + totals->stolen, filter, pods, found);
           }
         });
  found.stalls = longest.take(found.omitted);
  for (auto& [name, pod] : pods) {
    keep_largest(kMostCulpritsShown, pod.culprits);
    found.pods.push_back(std::move(pod));
  }
  std::ranges::stable_sort(found.pods, std::greater{}, &PodStalls::stalled);
  return found;
}

FoundWaits find_waits(const HistoryReader& history, const HistoryFilter& filter) {
  constexpr std::size_t kMostLongWaits = 200;
  FoundWaits found;
  std::map<PodName, PodWaits> pods;
  const PodTest test(filter);
  LongestFound longest(filter,
                       filter.pod.empty() ? std::min(filter.limit, kMostLongWaits) : filter.limit);
  search(history, filter, std::string{kLongWaitRecord, kWaitsRecord}, found,
         [&](char type, std::string_view json) {
           if (!test.passes(json)) {
             return;
           }
           if (type == kLongWaitRecord) {
             longest.offer(json);
           } else if (const auto totals = parse_record<PodWaits>(json)) {
             add_totals(*totals, totals->waited(), filter, pods, found);
           }
         });
  std::size_t shorter = 0;
  found.longest = longest.take(shorter);
  for (auto& [name, pod] : pods) {
    pod.keep_largest(kMostCulpritsShown);
    found.pods.push_back(std::move(pod));
  }
  keep_first(filter.limit, found.pods, found.omitted,
             [](const PodWaits& a, const PodWaits& b) { return a.waited() > b.waited(); });
  return found;
}

FoundSizing find_sizing(const HistoryReader& history, const HistoryFilter& filter,
                        const SizingTarget& target) {
  FoundSizing found{.throttled_target = target.throttled_share};
  std::map<ContainerName, Sizer> sizers;
  const PodTest test(filter);
  search(history, filter, std::string{kDemandRecord}, found,
         [&](char /*type*/, std::string_view json) {
           const auto demand =
               test.passes(json) ? parse_record<ContainerDemand>(json) : std::nullopt;
           if (!demand || !is_in_range(demand->range, filter)) {
             return;
           }
           // Those that have not been seen in the last hours give way.
           if (sizers.size() == kMostPods) {
             found.omitted += std::erase_if(sizers, [&](const auto& entry) {
               return entry.second.last_seen() < demand->range.since - 1h;
             });
           }
           if (sizers.size() == kMostPods && !sizers.contains({demand->pod, demand->container})) {
             ++found.omitted;
             return;
           }
           sizers.try_emplace({demand->pod, demand->container}, target).first->second.add(*demand);
           found.covers |= demand->range;
         });
  for (auto& [name, sizer] : sizers) {
    found.containers.push_back(std::move(sizer).finish());
  }
  return found;
}

FoundEvents find_events(const HistoryReader& history, const HistoryFilter& filter) {
  FoundEvents found;
  std::deque<HistoryEvent> latest;
  std::map<std::string, OpenFinding> open;
  search(history, filter, std::string{kEventRecord, kFindingRecord}, found,
         [&](char type, std::string_view json) {
           if (type == kFindingRecord) {
             if (const auto finding = parse_record<OpenFinding>(json);
                 finding && !(finding->range & filter.range()).empty() &&
                 (open.size() < filter.limit || open.contains(finding->id))) {
               open[finding->id] += *finding;
             }
           } else if (auto event = parse_record<HistoryEvent>(json);
                      event && event->time >= filter.since && event->time <= filter.until &&
                      (event->pod.name.empty() || filter.has(event->pod))) {
             latest.push_back(std::move(*event));
           }
           for (; latest.size() > filter.limit; latest.pop_front()) {
             ++found.omitted;
           }
         });
  std::ranges::move(latest, std::back_inserter(found.events));
  std::ranges::stable_sort(found.events, {}, &HistoryEvent::time);
  for (auto& [id, finding] : open) {
    found.open_findings.push_back(std::move(finding));
  }
  std::ranges::stable_sort(found.open_findings, std::greater{}, &OpenFinding::severity);
  return found;
}

std::vector<PodStalls> stall_totals_in(const HistoryReader& history, TimeRange range) {
  std::vector<PodStalls> all;
  std::ignore = history.read({std::string{kTotalsRecord}, range}, [&](char /*type*/,
                                                                      std::string_view json) {
    if (auto totals = parse_record<PodStalls>(json); totals && !(totals->range & range).empty()) {
      all.push_back(std::move(*totals));
    }
  });
  return all;
}

// The pod is most likely in the range that is asked about, which is quick to read.
bool has_records_of(const HistoryReader& history, const HistoryFilter& filter) {
  const PodTest test(filter);
  bool has_one = false;
  for (const TimeRange range : {filter.range(), TimeRange::everything()}) {
    std::ignore = history.read(
        {"", range, [&] { return !has_one && filter.goes_on(); }},
        [&](char /*type*/, std::string_view json) { has_one = has_one || (test.passes(json)); });
  }
  return has_one;
}

void describe(Wire& wire, FoundStalls& found) {
  describe_result(wire, found);
  std::uint64_t dropped = found.dropped();
  wire.field("dropped", dropped).field("stalls", found.stalls).field("pods", found.pods);
  std::vector<Verdict> verdicts = wire.is_reading() ? std::vector<Verdict>() : found.verdicts();
  wire.field("verdicts", wire.is_reading() ? found.agents_verdicts : verdicts);
  wire.field("housekeeping_cpus", found.housekeeping)
      .if_set("unrecorded_because", found.unrecorded_because)
      .field("unseen", found.unseen);
}

void describe(Wire& wire, FoundWaits& found) {
  describe_result(wire, found);
  wire.field("pods", found.pods)
      .field("longest", found.longest)
      .if_set("unrecorded_because", found.unrecorded_because);
}

void describe(Wire& wire, FoundSizing& found) {
  describe_result(wire, found);
  wire.field("throttled_target", found.throttled_target)
      .field("containers", found.containers)
      .if_set("unrecorded_because", found.unrecorded_because);
}

void describe(Wire& wire, FoundEvents& found) {
  describe_result(wire, found);
  wire.field("events", found.events).field("open_findings", found.open_findings);
}

}  // namespace cpuwarden
