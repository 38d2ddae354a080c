#include "agent/cli/commands.h"
#include "agent/client/questions.h"
#include "agent/client/terminal/isolation_text.h"
#include "agent/daemon/node/inline_auditor.h"
#include "agent/io/output.h"
#include "exporters/isolation_report.h"

namespace cpuwarden {

int isolation_command(const Options& options) {
  InlineAuditor auditor(options);
  // The kubectl plugin prints from the same JSON.
  const auto report = Document::parse(isolation_json(auditor.audit_with_counters()).str());
  return report && print(isolation_output(report->root(), options.json,
                                          options.settings.installation.reader()))
             ? isolation_exit_status(report->root())
             : kExitUnknown;
}

}  // namespace cpuwarden
