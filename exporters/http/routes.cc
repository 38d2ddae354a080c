#include "exporters/http/routes.h"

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

constexpr std::string_view kIndex =
    "cpuwarden serves /metrics, /healthz, /readyz, /api/v1/findings, /api/v1/cpus, "
    "/api/v1/status, /api/v1/admission, /api/v1/activity, /api/v1/stalls, /api/v1/history, "
    "/api/v1/preflight, /api/v1/doctor, /api/v1/isolation, /api/v1/throttling, /api/v1/pods and "
    "/api/v1/pods/NAMESPACE/NAME\n";
constexpr std::string_view kPodPrefix = "/api/v1/pods/";

Response still_starting() { return {.status = 503, .body = "the first audit has not finished\n"}; }

bool is_about_activity(std::string_view path) {
  return path == "/api/v1/activity" || path == "/api/v1/isolation" || path == "/api/v1/pods" ||
         path.starts_with(kPodPrefix);
}

Response answer_about_activity(std::string_view path, const Timeline& timeline, Instant now) {
  const Audit& audit = *timeline.latest.report.audit;
  if (!audit.is_of_a_node()) {
    return {.status = 404, .body = "this process audits a cluster; ask a node's agent\n"};
  }
  if (path == "/api/v1/isolation") {
    return json_response(isolation_json(audit));
  }
  if (!strip_prefix(path, kPodPrefix)) {
    return json_response(path == "/api/v1/pods" ? pods_json(audit) : activity_json(timeline, now));
  }
  const PodReport* pod = find_pod(audit, path);
  return pod != nullptr ? json_response(pod_json(*pod, timeline, now))
                        : Response{.status = 404, .body = "no such pod here; see /api/v1/pods\n"};
}

}  // namespace

Response json_response(const JsonObject& json) {
  return {.content_type = "application/json", .body = json.str() + '\n'};
}

void ReportStore::add_slow_route(const std::string& path, SlowRoute route) {
  const std::scoped_lock lock(mutex_);
  slow_routes_[path] = std::move(route);
}

std::function<Response()> ReportStore::slow_answer(std::string_view path, Query query) const {
  const std::scoped_lock lock(mutex_);
  const SlowRoute* route = find_in(slow_routes_, path);
  if (route == nullptr) {
    return {};
  }
  return [this, route = *route, query = std::move(query)] {
    std::unique_lock latest(mutex_);
    const Timeline timeline = timeline_;
    latest.unlock();
    const Report& report = timeline.latest.report;
    return report.audit && report.observation ? route(query, timeline) : still_starting();
  };
}

void ReportStore::publish(Report report, Instant now) {
  Timeline next = timeline_;
  next.add(std::move(report), now);
  const std::scoped_lock lock(mutex_);
  std::swap(timeline_, next);  // the old one is freed outside the lock
  published_at_ = now;
}

Response ReportStore::answer(std::string_view path, Instant now) const {
  std::unique_lock lock(mutex_);
  const Timeline timeline = timeline_;
  // Counters are still published while the audit worker is stuck.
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
    return {.content_type = "text/html; charset=utf-8",
            .body = render_page(timeline, age >= kStuckAfter)};
  }
  if (path != "/readyz" && path != "/api/v1/findings" && path != "/api/v1/cpus" &&
      !is_about_activity(path) && !is_fleet_route(path)) {
    return {.status = 404, .body = std::string(kIndex)};
  }
  if (!report.audit || !report.observation) {
    return still_starting();
  }
  if (path == "/readyz") {
    return {.body = "ok\n"};
  }
  if (is_fleet_route(path)) {
    return json_response(fleet_json(path, timeline, now));
  }
  if (is_about_activity(path)) {
    return answer_about_activity(path, timeline, now);
  }
  return json_response(path == "/api/v1/cpus" ? cpus_json(*report.audit, report.observation->usage)
                                              : findings_json(*report.audit));
}

}  // namespace cpuwarden
