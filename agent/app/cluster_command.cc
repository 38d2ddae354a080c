#include <malloc.h>
#include <poll.h>

#include "agent/app/changes.h"
#include "agent/app/commands.h"
#include "agent/app/log.h"
#include "agent/app/object_source.h"
#include "agent/checks/cluster_checks.h"
#include "agent/kube/cluster_cache.h"
#include "agent/model/finding_tracker.h"
#include "exporters/json_report.h"
#include "exporters/terminal.h"

namespace cpuwarden {
namespace {

constexpr Duration kAuditInterval = 5s;
constexpr Duration kTurn = 500ms;
constexpr Duration kLongestOnce = 10min;
constexpr int kLargeBlockBytes = 128 * 1024;

class ClusterAuditor {
 public:
  ClusterAuditor(const Options& options, const std::optional<Connection>& connection)
      : options_(options),
        ignore_file_(options.ignore_file),
        cluster_{.now = read_clocks(), .settings = options.settings} {
    cluster_.settings.replay = !connection;
    if (connection) {
      cache_.emplace(*connection, cluster_);
    } else {
      read_saved_cluster(options.object_files, cluster_);
    }
  }

  // Takes in news for a moment.
  void turn() {
    if (cache_) {
      cluster_.now = read_clocks();
      cache_->step();
      cache_->pump(kTurn);
    }
  }

  [[nodiscard]] bool is_live() const { return cache_.has_value(); }
  [[nodiscard]] bool has_listed() const { return !cache_ || cache_->has_tried(); }
  [[nodiscard]] const FindingTracker& tracker() const { return tracker_; }

  Audit audit() {
    cluster_.now = read_clocks();
    ignore_file_.refresh(cluster_.now.wall);
    derive(cluster_);
    auto states = check();
    if (const auto since = tracker_.needs_confirmation_since(); since && cache_) {
      cache_->confirm(*since);
    }
    return {.time = cluster_.now.wall,
            .sources = cluster_.sources,
            .scope = kClusterSources,
            .checks = std::move(states),
            .findings = mark_ignored(tracker_.open(), ignore_file_.rules(), cluster_.now.wall),
            .ignore_file_error = ignore_file_.error(),
            .quotas = std::move(cluster_.lines)};
  }

 private:
  // Its own scope, so that the results are freed before the report copies the findings.
  std::map<std::string, std::string> check() {
    const std::vector<CheckResult> results = run_checks(cluster_, options_.disabled_checks);
    tracker_.update(results, cluster_.now);
    return states_by_kind(results);
  }

  const Options& options_;
  IgnoreFile ignore_file_;
  ClusterSnapshot cluster_;
  std::optional<ClusterCache> cache_;
  FindingTracker tracker_;
};

int audit_once(ClusterAuditor& auditor, const Options& options) {
  while (!auditor.has_listed()) {
    auditor.turn();
  }
  Audit audit = auditor.audit();
  std::set<std::string> awaited = auditor.tracker().pending_ids();
  if (!awaited.empty()) {
    log::info("something looks wrong; waiting to see if it lasts (--grace 0 does not wait)");
  }
  const Instant give_up =
      read_clocks().monotonic + std::max(kLongestOnce, 2 * options.settings.grace);
  while (!awaited.empty() && read_clocks().monotonic < give_up) {
    for (const Instant next = read_clocks().monotonic + 2s; read_clocks().monotonic < next;) {
      auditor.turn();
    }
    audit = auditor.audit();
    const std::set<std::string> still = auditor.tracker().pending_ids();
    std::erase_if(awaited, [&](const std::string& id) { return !still.contains(id); });
  }
  const bool printed =
      print(options.json ? findings_json(audit).str() + '\n' : render_text(audit, {}));
  return printed ? exit_status(audit, options) : kExitUnknown;
}

int serve(ClusterAuditor& auditor, const Options& options, const UniqueFd& stop) {
  ReportBoard board(read_clocks().monotonic);
  const auto server = HttpServer::start(options.listen, board);
  if (!server) {
    log::error("cannot start", {{"cause", server.error().message}});
    return kExitFailed;
  }
  log_listening(options.listen, *server);
  Report report;
  pollfd signals{.fd = stop.get(), .events = POLLIN};
  for (Instant next;
       poll(&signals, 1, auditor.is_live() ? 0 : static_cast<int>(kTurn / 1ms)) <= 0;) {
    auditor.turn();
    const Instant now = read_clocks().monotonic;
    if (now >= next && auditor.has_listed()) {
      const auto audit = std::make_shared<Audit>(auditor.audit());
      log_health(report.audit.get(), *audit);
      const Audit none;
      log_findings(FindingChanges::between(report.audit ? *report.audit : none, *audit));
      report = {audit, std::make_shared<Observation>()};
      next = now + kAuditInterval;
    }
    board.post(report, now);
  }
  log::info("stopped");
  return kExitOk;
}

}  // namespace

int cluster_command(const Options& options) {
  // Unless it is set, glibc raises this until it keeps every freed page, report and scrape.
  mallopt(M_MMAP_THRESHOLD, kLargeBlockBytes);  // NOLINT(concurrency-mt-unsafe): no threads yet
  const UniqueFd stop = options.once ? UniqueFd() : stop_signals();
  const auto connection = connection_for(options, /*replay=*/false);
  if (!connection && options.object_files.empty()) {
    log::error("there is no cluster to audit; pass --kubeconfig or --objects");
    return kExitUnknown;
  }
  ClusterAuditor auditor(options, connection);
  return options.once ? audit_once(auditor, options) : serve(auditor, options, stop);
}

}  // namespace cpuwarden
