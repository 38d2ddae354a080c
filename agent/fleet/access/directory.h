// Finds the nodes, and the agents by their labels.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "agent/base/names.h"
#include "agent/fleet/access/target.h"
#include "agent/kube/api.h"

namespace cpuwarden {

struct FleetSelection {
  std::set<std::string> nodes;
  std::string label_selector;
  std::string agent_namespace;    // empty for any
  std::string context_namespace;  // tried if the user may not list pods everywhere

  [[nodiscard]] bool is_everything() const { return nodes.empty() && label_selector.empty(); }
};

struct FleetDirectory {
  std::vector<FleetTarget> nodes;      // by name
  std::optional<FleetTarget> cluster;  // unset if no auditor is installed
  bool has_every_node = true;          // otherwise only the nodes that have an agent's pod
};

Result<FleetDirectory> find_agents(Api& api, const FleetSelection& selection);

// A name as typed, with or without "KIND/" before it. It is then safe in a field selector.
Result<std::string> object_name(std::string_view typed, std::string_view kind);

struct ScheduledPod {
  PodName name;
  std::string node;
};

// An empty namespace means any.
Result<ScheduledPod> find_scheduled_pod(Api& api, const PodName& name);

// For completion. `kind` is nodes, namespaces or pods.
std::vector<std::string> object_names(Api& api, const std::string& kind, const std::string& ns);

}  // namespace cpuwarden
