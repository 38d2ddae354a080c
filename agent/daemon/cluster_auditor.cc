#include "agent/daemon/cluster_auditor.h"

#include "agent/cluster/checks/checks.h"
#include "agent/io/clock.h"

namespace cpuwarden {

ClusterAuditor::ClusterAuditor(const AgentOptions& options,
                               const std::optional<Connection>& connection)
    : options_(options),
      ignore_file_(options.ignore_file),
      cluster_{.now = read_clocks(),
               .settings = options.settings,
               .disabled_sources = options.disabled_sources} {
  cluster_.settings.replay = !connection;
  if (connection) {
    cache_.emplace(*connection, cluster_);
  } else {
    read_saved_cluster(options.object_files, cluster_);
  }
}

void ClusterAuditor::receive() {
  if (cache_) {
    cluster_.now = read_clocks();
    cache_->step();
    cache_->pump(kReceiveLimit);
  }
}

Audit ClusterAuditor::audit() {
  cluster_.now = read_clocks();
  ignore_file_.refresh(cluster_.now.wall);
  cluster_.lines.reserve(line_count_);  // growing would hold megabytes twice
  derive(cluster_);
  line_count_ = cluster_.lines.size();
  auto states = check();
  if (const auto since = tracker_.needs_confirmation_since(); since && cache_) {
    cache_->confirm(*since);
  }
  return {.time = cluster_.now.wall,
          .sources = cluster_.sources,
          .scope = kClusterSources,
          .checks = std::move(states),
          .findings = mark_ignored(tracker_.open(), ignore_file_.rules(), cluster_.now.wall),
          .omitted = tracker_.omitted(),
          .pending = tracker_.count_pending(),
          .ignore_file_error = ignore_file_.error(),
          .quotas = std::move(cluster_.lines)};
}

// A function of its own, so that the results are freed before the report copies the findings.
std::map<std::string, std::string> ClusterAuditor::check() {
  const std::vector<CheckResult> results =
      run_checks(cluster_, options_.disabled_checks,
                 {tracker_.detailed_keys(), ignore_file_.rules(), cluster_.now.wall});
  tracker_.update(results, cluster_.now);
  return states_by_kind(results);
}

}  // namespace cpuwarden
