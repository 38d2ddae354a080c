#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "agent/report/timeline.h"

namespace cpuwarden {

struct Response {
  unsigned status = 200;
  const char* content_type = "text/plain; charset=utf-8";
  std::string body;
  bool is_gzipped = false;
};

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

 private:
  mutable std::mutex mutex_;
  Timeline timeline_;
  Instant published_at_;
};

}  // namespace cpuwarden
