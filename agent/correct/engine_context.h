#pragma once

#include <functional>
#include <set>

#include "agent/findings/ignore_rules.h"
#include "agent/kube/api.h"
#include "agent/node/state/snapshot.h"
#include "agent/sources/common/source_options.h"

namespace cpuwarden {

// What the engine uses of the agent around it.
struct EngineContext {
  const SourceOptions& sources;
  const std::set<Kind>& disabled_checks;
  const IgnoreRules& ignore_rules;  // read at each use, so they may change
  ApiQueue* api;                    // null without an API server
  WriteState& writes;               // of the snapshot that the engine is given
  // Each reads the node again just before a write, and derives what follows from that.
  std::function<void(const CpuSet&)> reread_cpus;
  std::function<void()> reread_ledgers;
  std::function<void()> reread_pods_and_ledgers;  // an audit then follows soon
};

}  // namespace cpuwarden
