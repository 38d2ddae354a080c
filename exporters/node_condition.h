// The Node's condition CpuwardenCritical, kept as node-problem-detector keeps its own.
#pragma once

#include <string>
#include <string_view>

#include "agent/kube/api.h"
#include "agent/report/report.h"

namespace cpuwarden {

struct NodeCondition {
  static constexpr std::string_view kType = "CpuwardenCritical";

  std::string status;  // True, False or Unknown
  std::string reason;
  std::string message;

  // An agent that is blind never says False.
  static NodeCondition of(const Audit& audit);
  // Sets this condition and no other. `since` is its transition time, unless the Node already has
  // this status, as after a restart of the agent.
  Status write(Api& api, const std::string& node, WallTime since, WallTime now) const;

  bool operator==(const NodeCondition&) const = default;
};

}  // namespace cpuwarden
