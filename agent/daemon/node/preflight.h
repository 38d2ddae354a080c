// Would the kubelet start again, and keep its pods? The command, the route and the metric all ask
// here.
#pragma once

#include <string>
#include <vector>

#include "agent/node/checks/restart.h"
#include "agent/report/preflight_verdict.h"
#include "agent/sources/common/source_options.h"

namespace cpuwarden {

struct Preflight {
  std::vector<RestartVerdict> ledgers;
  PreflightVerdict verdict = PreflightVerdict::kSafe;

  static Preflight of(const Snapshot& snapshot);
  // From the node's files, for a process that has no other reader. It never turns to the API.
  // `next_minor` is zero for the release that runs.
  static Preflight read(const SourceOptions& options, int next_minor);

  [[nodiscard]] std::vector<std::string> unjudged() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string json() const;
};

}  // namespace cpuwarden
