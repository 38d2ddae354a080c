#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "agent/report/route_error.h"
#include "agent/report/timeline.h"

namespace cpuwarden {

class JsonObject;

struct Response {
  unsigned status = 200;
  const char* content_type = "text/plain; charset=utf-8";
  std::string body;
  bool is_gzipped = false;
  const char* challenge = nullptr;  // the scheme of login that a 401 asks for
};

using Query = std::map<std::string, std::string, std::less<>>;

inline constexpr const char* kHtmlType = "text/html; charset=utf-8";

struct SlowQuestion {
  const Query& query;
  const Timeline& timeline;          // has an audit and an observation
  std::function<bool()> is_awaited;  // false once the client has left, or the server stops
};

// A route that reads files or asks another server. It runs on another thread, so that no scrape or
// probe waits for it.
struct SlowRoute {
  std::function<Response(const SlowQuestion&)> answer;
  bool may_take_long = false;  // then the other slow routes do not wait for it either
  std::string only_with;       // if set, a request without this parameter gets the quick answer
};

using SlowAnswer = std::function<Response(std::function<bool()> is_awaited)>;

Response json_response(const JsonObject& json);
Response refuse(RouteError error, std::string_view why);

// Holds the latest report, which the daemon publishes and the HTTP thread reads.
class ReportStore {
 public:
  // An agent that has finished no audit for this long is stuck, and /healthz says so.
  static constexpr Duration kStuckAfter = 2min;

  explicit ReportStore(Instant now) : published_at_(now) {}

  // From one thread only.
  void publish(Report report, Instant now);
  // Waits for no file, no audit and no API server.
  [[nodiscard]] Response answer(std::string_view path, Instant now) const;
  // The latest audit, if it is of a cluster.
  [[nodiscard]] std::shared_ptr<const Audit> cluster_audit() const;

  // The route must own all that it uses, since it may run until the server stops.
  void add_slow_route(const std::string& path, SlowRoute route);
  // Empty if the path has no slow route.
  [[nodiscard]] SlowAnswer slow_answer(std::string_view path, Query query) const;
  [[nodiscard]] bool may_take_long(std::string_view path) const;

 private:
  [[nodiscard]] Response no_such_route() const;

  mutable std::mutex mutex_;
  Timeline timeline_;
  Instant published_at_;
  std::map<std::string, SlowRoute, std::less<>> slow_routes_;
};

}  // namespace cpuwarden
