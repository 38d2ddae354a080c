#include "agent/cli/exit_status.h"

#include <algorithm>

#include "agent/io/log.h"

namespace cpuwarden {

int exit_status(const Audit& audit, const Options& options) {
  const auto fails = [&](const OmittedFindings& more) {
    return !more.ignored && more.severity >= options.fail_on;
  };
  const bool found = std::ranges::any_of(audit.omitted, fails) ||
                     std::ranges::any_of(audit.findings, [&](const Finding& finding) {
                       return finding.counts() && finding.severity >= options.fail_on;
                     });
  bool blind = false;
  for (const Source source : kAllSources) {
    if (audit.sources.failed(source) ||
        (options.required.contains(source) && !audit.sources.ok(source))) {
      log::error(
          audit.sources.failed(source) ? "cannot read a source" : "a required source is absent",
          {{"source", std::string(name_of(source))}, {"cause", audit.sources[source].detail}});
      blind = true;
    }
  }
  if (found) {
    return kExitFailed;
  }
  return blind ? kExitUnknown : kExitOk;
}

}  // namespace cpuwarden
