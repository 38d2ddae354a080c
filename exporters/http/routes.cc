#include "exporters/http/routes.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "exporters/activity_report.h"
#include "exporters/fleet_report.h"
#include "exporters/isolation_report.h"
#include "exporters/json_report.h"
#include "exporters/page/page.h"
#include "exporters/prometheus.h"

namespace cpuwarden {
namespace {

constexpr std::string_view kPodPrefix = "/api/v1/pods/";

struct Question {
  std::string_view path;
  const Timeline& timeline;
  const Audit& audit;
  Instant now;
};

struct Route {
  std::string_view path;  // with a final slash, all paths below
  bool is_for_nodes;
  std::optional<JsonObject> (*answer)(const Question&);  // unset if there is no such pod
};

using Answer = std::optional<JsonObject>;

constexpr auto kRoutes = std::to_array<Route>({
    {"/api/v1/findings", false, [](const Question& q) -> Answer { return findings_json(q.audit); }},
    {"/api/v1/cpus", false,
     [](const Question& q) -> Answer {
       return cpus_json(q.audit, q.timeline.latest.report.observation->usage);
     }},
    {"/api/v1/status", false,
     [](const Question& q) -> Answer { return status_json(q.timeline, q.now); }},
    {"/api/v1/admission", false,
     [](const Question& q) -> Answer { return admission_json(q.timeline, q.now); }},
    {"/api/v1/activity", true,
     [](const Question& q) -> Answer { return activity_json(q.timeline, q.now); }},
    {"/api/v1/isolation", true,
     [](const Question& q) -> Answer { return isolation_json(q.audit); }},
    {"/api/v1/pods", true, [](const Question& q) -> Answer { return pods_json(q.audit); }},
    {kPodPrefix, true,
     [](const Question& q) -> Answer {
       const PodReport* pod = find_pod(q.audit, q.path.substr(kPodPrefix.size()));
       return pod != nullptr ? Answer(pod_json(*pod, q.timeline, q.now)) : std::nullopt;
     }},
});

Response still_starting() {
  return refuse(RouteError::kStarting, "the first audit has not finished");
}

Response answer_route(const Route& route, const Question& question) {
  if (route.is_for_nodes && !question.audit.is_of_a_node()) {
    return refuse(RouteError::kNotANode, "this process audits a cluster; ask a node's agent");
  }
  const Answer json = route.answer(question);
  return json ? json_response(*json)
              : refuse(RouteError::kNoPod, "no such pod here; see /api/v1/pods");
}

}  // namespace

Response refuse(RouteError error, std::string_view why) {
  constexpr auto kStatuses =
      std::to_array<unsigned>({503, 503, 503, 400, 404, 404, 404, 401, 403, 429, 500});
  Response response = json_response(
      JsonObject().text("error", why).text("code", kRouteErrorCodes.at(std::to_underlying(error))));
  response.status = kStatuses.at(std::to_underlying(error));
  return response;
}

Response json_response(const JsonObject& json) {
  return {.content_type = "application/json", .body = json.str() + '\n'};
}

void ReportStore::add_slow_route(const std::string& path, SlowRoute route) {
  const std::scoped_lock lock(mutex_);
  slow_routes_[path] = std::move(route);
}

bool ReportStore::may_take_long(std::string_view path) const {
  const std::scoped_lock lock(mutex_);
  const SlowRoute* route = find_in(slow_routes_, path);
  return route != nullptr && route->may_take_long;
}

SlowAnswer ReportStore::slow_answer(std::string_view path, Query query) const {
  const std::scoped_lock lock(mutex_);
  const SlowRoute* route = find_in(slow_routes_, path);
  if (route == nullptr || (!route->only_with.empty() && !query.contains(route->only_with))) {
    return {};
  }
  return [this, route = *route, query = std::move(query)](std::function<bool()> is_awaited) {
    std::unique_lock latest(mutex_);
    const Timeline timeline = timeline_;
    latest.unlock();
    const Report& report = timeline.latest.report;
    return report.audit && report.observation
               ? route.answer({query, timeline, std::move(is_awaited)})
               : still_starting();
  };
}

void ReportStore::publish(Report report, Instant now) {
  Timeline next = timeline_;
  next.add(std::move(report), now);
  const std::scoped_lock lock(mutex_);
  std::swap(timeline_, next);  // the old one is freed outside the lock
  published_at_ = now;
}

std::shared_ptr<const Audit> ReportStore::cluster_audit() const {
  const std::scoped_lock lock(mutex_);
  const auto& audit = timeline_.latest.report.audit;
  return audit && !audit->is_of_a_node() ? audit : nullptr;
}

Response ReportStore::no_such_route() const {
  std::string index = "cpuwarden serves /metrics, /healthz, /readyz";
  for (const Route& route : kRoutes) {
    index += fmt::format(", {}{}", route.path, route.path == kPodPrefix ? "NAMESPACE/NAME" : "");
  }
  const std::scoped_lock lock(mutex_);
  for (const auto& [path, route] : slow_routes_) {
    index += ", " + path;
  }
  return refuse(RouteError::kNoRoute, index);
}

Response ReportStore::answer(std::string_view path, Instant now) const {
  std::unique_lock lock(mutex_);
  const Timeline timeline = timeline_;
  // Counters are still published while the auditor is stuck.
  const Duration age =
      now - (timeline.latest.report.audit ? timeline.latest.audited_at : published_at_);
  lock.unlock();
  const Report& report = timeline.latest.report;

  if (path == "/healthz") {
    return age < kStuckAfter
               ? Response{.body = "ok\n"}
               : Response{.status = 503,
                          .body = fmt::format("the loop is stuck for {}\n", format_duration(age))};
  }
  if (path == "/metrics") {
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
            .body = render_metrics(report)};
  }
  if (path == "/") {
    return {.content_type = kHtmlType, .body = render_page(timeline, age >= kStuckAfter)};
  }
  const bool is_ready = report.audit && report.observation;
  if (path == "/readyz") {
    return is_ready ? Response{.body = "ok\n"}
                    : Response{.status = 503, .body = "the first audit has not finished\n"};
  }
  const auto* route = std::ranges::find_if(kRoutes, [&](const Route& one) {
    return one.path.ends_with('/') ? path.starts_with(one.path) : path == one.path;
  });
  if (route == kRoutes.end()) {
    return no_such_route();
  }
  return is_ready ? answer_route(*route, {path, timeline, *report.audit, now}) : still_starting();
}

}  // namespace cpuwarden
