#include "agent/daemon/node/history_routes.h"

#include <algorithm>

#include <set>
#include "agent/base/date.h"
#include "agent/base/text.h"
#include "agent/history/trace_events.h"
#include "agent/io/clock.h"
#include "exporters/page/page.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kHighestLimit = 10'000;

Status apply_parameter(std::string_view key, const std::string& value, WallTime now,
                       HistoryFilter& filter) {
  if (key == "since" || key == "until") {
    const auto time =
        key == "since" ? parse_past_time(value, now) : parse_range_end(value, filter.since, now);
    (key == "since" ? filter.since : filter.until) = time.value_or(WallTime{});
    return time ? Status{} : propagate(time);
  }
  if (key == "min") {
    const auto least = parse_duration(value);
    filter.min = least.value_or(0s);
    return least ? Status{} : propagate(least);
  }
  if (key == "cpu") {
    filter.cpu = parse_number<int>(value);
    return filter.cpu >= 0 ? Status{} : fail("{} is not the number of a CPU", excerpt(value));
  }
  if (key == "limit") {
    filter.limit = parse_number<std::size_t>(value).value_or(0);
    return filter.limit > 0 && filter.limit <= kHighestLimit
               ? Status{}
               : fail("{} is not a number from 1 to {}", excerpt(value), kHighestLimit);
  }
  if (key != "namespace" && key != "pod") {
    return fail("there is no such parameter; use since, until, namespace, pod, cpu, min or limit");
  }
  (key == "pod" ? filter.pod : filter.ns) = value;
  return {};
}

Result<HistoryFilter> parse_filter(const Query& query, TimeRange kept) {
  const WallTime now = read_clocks().wall;
  HistoryFilter filter;
  for (const auto& [key, value] : query) {
    if (const Status applied = apply_parameter(key, value, now, filter); !applied) {
      return fail("{}: {}", excerpt(key), applied.error().message);
    }
  }
  // A client's clock may be a little ahead, and this node's may have been set back.
  if (filter.since > std::max(now, kept.until) + 1min) {
    return fail("{} is in the future; it is {} on this node", rfc3339(filter.since), rfc3339(now));
  }
  if (filter.since > filter.until) {
    return fail("the range ends at {}, before it starts at {}; swap the two", rfc3339(filter.until),
                rfc3339(filter.since));
  }
  if (!kept.empty() && filter.until < kept.since) {
    return fail(
        "{} is before the history begins, at {}; ask about a later time, or raise --history.size",
        rfc3339(filter.until), rfc3339(kept.since));
  }
  return filter;
}

// One question to the history, with what every answer says beside its records.
struct Search {
  HistoryReader history;
  HistoryFilter filter;
  const Report& report;
  std::string trouble;
  SizingTarget target;

  template <typename Found>
  [[nodiscard]] Found headed(Found found) const {
    const TimeRange kept = history.range();
    found.node = report.audit->node;
    found.begins = kept.empty() ? std::nullopt : std::optional(kept.since);
    found.trouble = trouble;
    return found;
  }

  [[nodiscard]] FoundStalls stalls() const {
    FoundStalls found = headed(find_stalls(history, filter));
    found.traits = report.audit->traits;
    found.housekeeping = report.audit->housekeeping;
    found.unrecorded_because = report.observation->stalls.stalls_unrecorded_because;
    found.unseen = report.observation->unseen_causes;
    return found;
  }

  [[nodiscard]] FoundWaits waits() const {
    FoundWaits found = headed(find_waits(history, filter));
    found.unrecorded_because = report.observation->waits.waits_unrecorded_because;
    return found;
  }

  [[nodiscard]] FoundEvents events() const { return headed(find_events(history, filter)); }
};

struct HistoryRoute {
  std::string path;
  std::string types;  // of the records that the answer needs; empty for all
  Response (*answer)(Search&);
  Query defaults;
  bool takes_any_pod = false;
};

// Takes its two parameters out of the query. Elsewhere `limit` is a number of records.
Result<SizingTarget> take_sizing_target(Query& query) {
  SizingTarget target;
  if (const auto given = query.extract("limit"); given) {
    const auto limit = parse_cpu_limit(given.mapped());
    if (!limit) {
      return fail("limit: {}", limit.error().message);
    }
    target.limit = *limit;
  }
  if (const auto given = query.extract("throttled"); given) {
    const auto share = parse_throttled_target(given.mapped());
    if (!share) {
      return fail("throttled: {}", share.error().message);
    }
    target.throttled_share = *share;
  }
  return target;
}

Response answer(const HistoryRoute& route, HistoryStore& history, const SlowQuestion& question) {
  Search search{
      history.reader(route.types), {}, question.timeline.latest.report, history.trouble()};
  Query query = question.query;
  std::erase_if(query, [](const auto& parameter) { return parameter.second.empty(); });
  query.insert(route.defaults.begin(), route.defaults.end());
  const bool is_sizing = route.types.contains(kDemandRecord);
  const auto target = is_sizing ? take_sizing_target(query) : SizingTarget{};
  auto filter = target ? parse_filter(query, search.history.range()) : propagate(target);
  if (!filter) {
    return refuse(RouteError::kBadRequest, filter.error().message);
  }
  filter->goes_on = question.is_awaited;
  const Audit& audit = *search.report.audit;
  const bool is_here =
      ((filter->ns.empty() || is_sizing) && filter->pod.empty()) ||
      std::ranges::any_of(audit.pods, [&](const auto& pod) { return filter->has(pod.name); });
  if (!route.takes_any_pod && !is_here && !has_records_of(history.reader(), *filter)) {
    return refuse(
        RouteError::kNoPod,
        fmt::format("there is no pod {} on node {}, nor in its history",
                    excerpt(PodName{filter->ns, filter->pod.empty() ? "*" : filter->pod}.str()),
                    audit.node));
  }
  search.filter = std::move(*filter);
  search.target = *target;
  return route.answer(search);
}

Response answer_with_trace(Search& search) {
  return json_response(trace_events(search.stalls(), search.waits(), search.events()));
}

Response answer_with_sizing(Search& search) {
  const Audit& audit = *search.report.audit;
  FoundSizing found = search.headed(find_sizing(search.history, search.filter, search.target));
  found.unrecorded_because = search.report.observation->waits.waits_unrecorded_because;
  std::set<PodName> running;
  std::ranges::transform(audit.pods, std::inserter(running, running.end()), &PodReport::name);
  int free_cpus = 0;
  for (const auto& [node, capacity] : audit.capacity) {
    free_cpus = std::max(free_cpus, capacity.fitting_cpus);
  }
  for (ContainerSizing& sizing : found.containers) {
    sizing.running_pods = running.contains(sizing.pod) ? 1 : 0;
    sizing.free_cpus = free_cpus;
    advise(sizing, found.throttled_target, /*is_of_all_replicas=*/false);
  }
  return json_response(to_wire(found));
}

Response answer_with_page(Search& search) {
  PodStory story{.pod = {search.filter.ns, search.filter.pod},
                 .range = {search.filter.since, std::min(search.filter.until, read_clocks().wall)}};
  story.reader = search.report.audit->reader;
  story.events = search.events();
  const auto note_in = [&](std::vector<LostSpan>& spans) {
    search.filter.on_totals = [&](TimeRange range, Duration lost) {
      if (!story.pod.name.empty()) {
        spans.push_back({range, lost});
      }
    };
  };
  note_in(story.stalled);
  story.stalls = search.stalls();
  note_in(story.waited);
  story.waits = search.waits();
  return {.content_type = kHtmlType, .body = render_pod_page(story)};
}

}  // namespace

std::map<std::string, SlowRoute> history_routes(const std::shared_ptr<HistoryStore>& history) {
  const std::vector<HistoryRoute> table = {
      {"/api/v1/stalls",
       {kStallRecord, kTotalsRecord},
       [](Search& search) { return json_response(to_wire(search.stalls())); }},
      {"/api/v1/waits",
       {kLongWaitRecord, kWaitsRecord},
       [](Search& search) { return json_response(to_wire(search.waits())); }},
      {"/api/v1/history",
       {kEventRecord, kFindingRecord},
       [](Search& search) { return json_response(to_wire(search.events())); }},
      {"/api/v1/sizing", {kDemandRecord}, answer_with_sizing, {{"since", "168h"}}},
      {"/api/v1/trace", "", answer_with_trace, {{"limit", "10000"}}},
      {"/pod", "", answer_with_page, {{"since", "1h"}}, true}};
  std::map<std::string, SlowRoute> routes;
  for (const HistoryRoute& route : table) {
    routes[route.path] = {
        .answer = [=](const SlowQuestion& question) { return answer(route, *history, question); },
        .may_take_long = true};
  }
  return routes;
}

}  // namespace cpuwarden
