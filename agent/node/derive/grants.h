// What each pod was granted, by its spec where we have it and else by the ledgers.
#pragma once

#include <map>
#include <string>

#include "agent/node/state/memory.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

struct HugePageGrants {
  using ByResource = std::map<std::string, Bytes>;

  ByResource pod;
  std::map<std::string, ByResource> containers;
};

HugePageGrants hugepage_grants(const PodState& state, const MemoryLedger& ledger,
                               const std::string& pod_uid);
// The memory manager's choice, else the nodes of its exclusive CPUs. Empty if it has no home.
CpuSet home_nodes(const CpuState& state, const MemoryState& memory, const std::string& pod_uid,
                  const std::string& container);

}  // namespace cpuwarden
