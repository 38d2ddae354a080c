#include "agent/daemon/node/slow_routes.h"

#include <algorithm>

#include "agent/base/date.h"
#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/clock.h"
#include "agent/sources/cgroups/cgroup_details.h"
#include "exporters/activity_report.h"

namespace cpuwarden {
namespace {

constexpr unsigned kBadRequest = 400;
constexpr unsigned kNoSuchPod = 404;
constexpr std::size_t kHighestLimit = 10'000;

Response refuse(unsigned status, std::string_view why) {
  Response response = json_response(JsonObject().text("error", why));
  response.status = status;
  return response;
}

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

using Search = JsonObject (*)(const LogSource&, const HistoryFilter&, const Report&);

SlowRoute search_route(std::shared_ptr<HistoryStore> history, Search search) {
  return [history = std::move(history), search](const Query& query, const Timeline& timeline) {
    const auto start = history->start();
    const auto filter = parse_filter(query, start);
    if (!filter) {
      return refuse(kBadRequest, filter.error().message);
    }
    const Audit& audit = *timeline.latest.report.audit;
    const bool is_here =
        (filter->ns.empty() && filter->pod.empty()) ||
        std::ranges::any_of(audit.pods, [&](const auto& pod) { return filter->has(pod->name); });
    if (!is_here && !has_records_of(history->log(), *filter)) {
      return refuse(
          kNoSuchPod,
          fmt::format("there is no pod {} on node {}, nor in its history",
                      excerpt(PodName{filter->ns, filter->pod.empty() ? "*" : filter->pod}.str()),
                      audit.node));
    }
    return json_response(search(history->log(), *filter, timeline.latest.report)
                             .text_if_set("begins", start ? rfc3339(*start, 6) : ""));
  };
}

JsonObject throttling_json(const CgroupDetails& details) {
  JsonObject json;
  if (details.quota) {
    json.number("quota_us", details.quota->quota_us).number("period_us", details.quota->period_us);
  }
  if (details.throttled_periods) {
    json.raw("throttled_periods_total", std::to_string(*details.throttled_periods));
  }
  return json;
}

}  // namespace

SlowRoute stalls_route(std::shared_ptr<HistoryStore> history) {
  return search_route(std::move(history), [](const LogSource& log, const HistoryFilter& filter,
                                             const Report& report) {
    std::vector<std::string> unseen;
    std::ranges::transform(report.observation->unseen_causes, std::back_inserter(unseen),
                           json_string);
    return stalls_json(report.audit->node, find_stalls(log, filter))
        .text("housekeeping_cpus", report.audit->housekeeping.str())
        .text_if_set("unrecorded_because", report.observation->stalls.stalls_unrecorded_because)
        .raw("unseen", json_array(unseen));
  });
}

SlowRoute history_route(std::shared_ptr<HistoryStore> history) {
  return search_route(std::move(history),
                      [](const LogSource& log, const HistoryFilter& filter, const Report& report) {
                        return events_json(report.audit->node, find_events(log, filter));
                      });
}

SlowRoute throttling_route(std::string cgroupfs) {
  return [cgroupfs = std::move(cgroupfs)](const Query& query, const Timeline& timeline) {
    const PodName name{value_in(query, "namespace"), value_in(query, "pod")};
    const PodReport* pod = find_pod(*timeline.latest.report.audit, name.str());
    if (pod == nullptr) {
      return refuse(kNoSuchPod, fmt::format("there is no pod {} here; give namespace= and pod=",
                                            excerpt(name.str())));
    }
    const CgroupLayout layout =
        detect_cgroup_layout(cgroupfs).value_or(CgroupLayout{.root = cgroupfs});
    std::vector<std::string> containers;
    containers.reserve(pod->containers.size());
    for (const ContainerReport& one : pod->containers) {
      containers.push_back(throttling_json(read_throttling(layout, one.cgroup, pod->cgroup))
                               .text("container", one.name)
                               .str());
    }
    return json_response(throttling_json(pod->cgroup.empty()
                                             ? CgroupDetails{}
                                             : read_throttling(layout, pod->cgroup, ""))
                             .number("schema", 1)
                             .raw("containers", json_array(containers)));
  };
}

}  // namespace cpuwarden
