// The kubelet's Static memory policy, for the containers of one pod in turn.
#pragma once

#include <map>
#include <string>

#include "agent/node/derive/admission/rejection.h"
#include "agent/node/derive/admission/topology_hints.h"
#include "agent/node/state/memory.h"
#include "agent/node/state/pod.h"

namespace cpuwarden {

// By resource: memory, and each size of huge page.
using MemoryRequest = std::map<std::string, Bytes>;

class MemoryManager {
 public:
  explicit MemoryManager(const std::map<int, MemoryNode>& nodes) : ledger_{.nodes = nodes} {}

  // The hints are the same for each resource of the request.
  [[nodiscard]] TopologyHints hints(const MemoryRequest& request) const;
  Allocated<NumaMask> allocate(const MemoryRequest& request, ContainerRole role, TopologyHint hint);

  [[nodiscard]] NumaMask nodes() const;
  [[nodiscard]] Bytes free_on(NumaMask mask, const std::string& resource) const;
  // The nodes that the blocks on this one span. Zero if it has none.
  [[nodiscard]] NumaMask group_of(int node) const;

 private:
  [[nodiscard]] bool crosses_groups(NumaMask mask) const;
  [[nodiscard]] Allocated<NumaMask> choose_nodes(const MemoryRequest& request,
                                                 TopologyHint hint) const;

  MemoryLedger ledger_;
  std::map<NumaMask, MemoryRequest> reusable_;  // of init containers
};

}  // namespace cpuwarden
