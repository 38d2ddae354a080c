#pragma once

#include <map>
#include <set>
#include <vector>

#include "agent/daemon/agent_options.h"
#include "agent/findings/finding_collector.h"
#include "agent/report/report.h"
#include "agent/sources/common/source_module.h"

namespace cpuwarden {

// The auditor has the job to itself, so it shares nothing with the reactor.
struct AuditJob {
  Snapshot node;  // what the reactor knows, without the pods' cgroups
  DetailPolicy detail;
};

struct AuditResult {
  Snapshot node;                                // as the checks saw it
  std::map<Source, SourceStatus> new_statuses;  // of the sources whose state the reading changed
  std::vector<CheckResult> checks;
  Audit audit;  // without findings, since the reactor decides which have lasted
};

// Reads every pod, ledger and setting of the node, and runs the checks. It writes nothing.
class Auditor {
 public:
  explicit Auditor(const AgentOptions& options);

  [[nodiscard]] AuditResult run(AuditJob job) const;

 private:
  SourceReader read_pods_and_ledgers_;
  SourceReader read_details_;
  std::set<Kind> disabled_checks_;
};

}  // namespace cpuwarden
