#include "agent/daemon/node/auditor.h"

#include "agent/daemon/node/preflight.h"
#include "agent/node/checks/check_list.h"
#include "agent/node/derive/derive.h"
#include "agent/sources/source_table.h"

namespace cpuwarden {

Auditor::Auditor(const AgentOptions& options)
    : read_pods_and_ledgers_(make_stage_reader({Stage::kPods, Stage::kLedgers}, options)),
      read_details_(make_detail_reader(options)),
      disabled_checks_(options.disabled_checks) {}

AuditResult Auditor::run(AuditJob job) const {
  AuditResult result{.node = std::move(job.node)};
  Snapshot& node = result.node;
  const Sources before = node.sources;
  read_pods_and_ledgers_(node);
  derive(node);
  read_details_(node);
  derive(node);  // a detail that can't be read puts its whole source in error
  for (const Source source : kNodeSources) {
    if (node.sources[source] != before[source]) {
      result.new_statuses[source] = node.sources[source];
    }
  }
  result.checks = run_checks(node, disabled_checks_, job.detail);
  result.audit = summarize(node, result.checks, {});
  result.audit.preflight = Preflight::of(node).verdict;
  node.objects = {};  // the reactor has newer ones, and freeing these would hold it up
  return result;
}

}  // namespace cpuwarden
