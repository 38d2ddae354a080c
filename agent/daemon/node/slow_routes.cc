#include "agent/daemon/node/slow_routes.h"

#include <algorithm>

#include "agent/base/date.h"
#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/clock.h"
#include "agent/sources/cgroups/cgroup_details.h"
#include "agent/wire/activity.h"
#include "exporters/activity_report.h"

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

Result<HistoryFilter> parse_filter(const Query& query, std::optional<WallTime> start) {
  const WallTime now = read_clocks().wall;
  HistoryFilter filter;
  for (const auto& [key, value] : query) {
    if (const Status applied = value.empty() ? Status{} : apply_parameter(key, value, now, filter);
        !applied) {
      return fail("{}: {}", excerpt(key), applied.error().message);
    }
  }
  // A client's clock may be a little ahead.
  if (filter.since > now + 1min) {
    return fail("{} is in the future; it is {} on this node", rfc3339(filter.since), rfc3339(now));
  }
  if (filter.since > filter.until) {
    return fail("the range ends at {}, before it starts at {}; swap the two", rfc3339(filter.until),
                rfc3339(filter.since));
  }
  if (start && filter.until < *start) {
    return fail(
        "{} is before the history begins, at {}; ask about a later time, or raise --history.size",
        rfc3339(filter.until), rfc3339(*start));
  }
  return filter;
}

using Search = JsonObject (*)(const LogSource&, const HistoryFilter&, const Report&,
                              std::optional<WallTime> begins);

SlowRoute search_route(std::shared_ptr<HistoryStore> history, Search search,
                       HistoryStore::Part part = HistoryStore::kStallsAndEvents) {
  return [history = std::move(history), search, part](const Query& query,
                                                      const Timeline& timeline) {
    // A record has the time of its end, and the first of waits is written only after a minute.
    const auto start = part == HistoryStore::kWaits
                           ? history->start(part).transform([](WallTime end) { return end - 1min; })
                           : history->start();
    const auto filter = parse_filter(query, start);
    if (!filter) {
      return refuse(RouteError::kBadRequest, filter.error().message);
    }
    const Audit& audit = *timeline.latest.report.audit;
    const bool is_here =
        (filter->ns.empty() && filter->pod.empty()) ||
        std::ranges::any_of(audit.pods, [&](const auto& pod) { return filter->has(pod.name); });
    if (!is_here && !has_records_of(history->log(part), *filter)) {
      return refuse(
          RouteError::kNoPod,
          fmt::format("there is no pod {} on node {}, nor in its history",
                      excerpt(PodName{filter->ns, filter->pod.empty() ? "*" : filter->pod}.str()),
                      audit.node));
    }
    return json_response(search(history->log(part), *filter, timeline.latest.report, start));
  };
}

ThrottlingView throttling_view(const CgroupDetails& details) {
  return {{details.quota, details.throttled_periods}};
}

SlowRoute stalls_route(std::shared_ptr<HistoryStore> history) {
  return search_route(std::move(history), [](const LogSource& log, const HistoryFilter& filter,
                                             const Report& report, std::optional<WallTime> begins) {
    FoundStalls found = find_stalls(log, filter);
    found.node = report.audit->node;
    found.begins = begins;
    found.housekeeping = report.audit->housekeeping;
    found.unrecorded_because = report.observation->stalls.stalls_unrecorded_because;
    found.unseen = report.observation->unseen_causes;
    return to_wire(found);
  });
}

SlowRoute history_route(std::shared_ptr<HistoryStore> history) {
  return search_route(std::move(history), [](const LogSource& log, const HistoryFilter& filter,
                                             const Report& report, std::optional<WallTime> begins) {
    FoundEvents found = find_events(log, filter);
    found.node = report.audit->node;
    found.begins = begins;
    return to_wire(found);
  });
}

SlowRoute waits_route(std::shared_ptr<HistoryStore> history) {
  const Search search = [](const LogSource& log, const HistoryFilter& filter, const Report& report,
                           std::optional<WallTime> begins) {
    FoundWaits found = find_waits(log, filter);
    found.node = report.audit->node;
    found.begins = begins;
    found.unrecorded_because = report.observation->waits.waits_unrecorded_because;
    return to_wire(found);
  };
  return search_route(std::move(history), search, HistoryStore::kWaits);
}

// Audits read the throttling only of pinned pods, and this route reads any pod's.
SlowRoute throttling_route(std::string cgroupfs) {
  return [cgroupfs = std::move(cgroupfs)](const Query& query, const Timeline& timeline) {
    const PodName name{value_in(query, "namespace"), value_in(query, "pod")};
    const PodReport* pod = find_pod(*timeline.latest.report.audit, name.str());
    if (pod == nullptr) {
      return refuse(
          RouteError::kNoPod,
          fmt::format("there is no pod {} here; give namespace= and pod=", excerpt(name.str())));
    }
    const CgroupLayout layout =
        detect_cgroup_layout(cgroupfs).value_or(CgroupLayout{.root = cgroupfs});
    ThrottlingAnswer answer{throttling_view(
        pod->cgroup.empty() ? CgroupDetails{} : read_throttling(layout, pod->cgroup, ""))};
    for (const ContainerReport& one : pod->containers) {
      answer.containers.push_back(
          {one.name, throttling_view(read_throttling(layout, one.cgroup, pod->cgroup))});
    }
    return json_response(to_wire(answer, JsonObject().number("schema", 1)));
  };
}

}  // namespace

std::map<std::string, SlowRoute> slow_routes(const std::shared_ptr<HistoryStore>& history,
                                             const HostPaths& paths) {
  return {{"/api/v1/stalls", stalls_route(history)},
          {"/api/v1/history", history_route(history)},
          {"/api/v1/waits", waits_route(history)},
          {"/api/v1/throttling", throttling_route(paths.cgroupfs)}};
}

}  // namespace cpuwarden
