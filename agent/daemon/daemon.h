#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "agent/daemon/changes.h"
#include "agent/io/file.h"
#include "exporters/http/http_server.h"

namespace cpuwarden {

// What a daemon runs: the agent of one node, or the audit of the cluster.
struct DaemonService {
  std::vector<int> event_fds;
  // Does what is due, and returns when it wants to be called again at the latest.
  std::function<Instant(bool has_events)> step;
  // Reads the kernel's counters. Empty if the service has none.
  std::function<Observation(Instant)> observe;
};

// What `run` and `cluster` share: signals, the HTTP server, the published report and the loop.
class Daemon {
 public:
  // A Daemon must be made before any thread starts, so that every thread blocks SIGTERM and SIGINT.
  Daemon();

  // With `has_counters`, each scrape first asks the loop for a fresh observation.
  Status listen(const WebOptions& web, bool has_counters);
  void add_slow_route(const std::string& path, SlowRoute route) {
    store_.add_slow_route(path, std::move(route));
  }
  // Returns at SIGTERM or SIGINT.
  void run(DaemonService service);

  // Logs what is new in the audit, and serves it from now on.
  void publish(std::shared_ptr<const Audit> audit, const FindingChanges& changes);
  // Serves fresh counters beside the last audit.
  void publish_counters();
  // Null before the first audit.
  [[nodiscard]] const Audit* last_audit() const { return report_.audit.get(); }

 private:
  UniqueFd stop_signals_;
  ReportStore store_;
  SampleRequest sample_request_;
  ListenAddress address_;
  std::optional<HttpServer> server_;
  DaemonService service_;
  Report report_;
};

}  // namespace cpuwarden
