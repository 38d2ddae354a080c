#include "agent/daemon/node/audit_worker.h"

#include "agent/daemon/node/preflight.h"
#include "agent/node/checks/check_list.h"
#include "agent/node/derive/derive.h"

namespace cpuwarden {

AuditResult AuditWorker::run(AuditJob job) const {
  AuditResult result{.job = std::move(job)};
  Snapshot& snapshot = result.job.snapshot;
  if (!result.job.is_recheck) {
    const Sources before = snapshot.sources;
    read_details_(snapshot);
    for (const Source source : kNodeSources) {
      if (snapshot.sources[source] != before[source]) {
        result.new_statuses[source] = snapshot.sources[source];
      }
    }
    if (!result.new_statuses.empty()) {
      derive(snapshot);
    }
  }
  result.checks = run_checks(snapshot, disabled_checks_, result.job.detail);
  result.audit = summarize(snapshot, result.checks, {});
  result.audit.preflight = Preflight::of(snapshot).verdict;
  // Freeing these would hold up the reactor.
  snapshot.names = {};
  snapshot.objects.pods.clear();
  snapshot.history.pods.clear();
  return result;
}

}  // namespace cpuwarden
