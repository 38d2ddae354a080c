#pragma once

#include <map>
#include <set>
#include <vector>

#include "agent/findings/finding_collector.h"
#include "agent/report/report.h"
#include "agent/sources/common/source_module.h"

namespace cpuwarden {

// The worker has the snapshot to itself, so it shares nothing with the reactor.
struct AuditJob {
  Snapshot snapshot;
  DetailPolicy detail;
  bool is_recheck = false;  // it follows a correction, and its details have just been read
};

struct AuditResult {
  AuditJob job;                                 // with the details filled in
  std::map<Source, SourceStatus> new_statuses;  // of the sources whose state the details changed
  std::vector<CheckResult> checks;
  Audit audit;  // it has no findings yet, since the reactor decides which have lasted
};

// Reads a snapshot's details and runs the checks. It writes nothing.
class AuditWorker {
 public:
  AuditWorker(SourceReader read_details, std::set<Kind> disabled_checks)
      : read_details_(std::move(read_details)), disabled_checks_(std::move(disabled_checks)) {}

  [[nodiscard]] AuditResult run(AuditJob job) const;

 private:
  SourceReader read_details_;
  std::set<Kind> disabled_checks_;
};

}  // namespace cpuwarden
