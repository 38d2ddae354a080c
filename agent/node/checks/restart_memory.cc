#include <algorithm>
#include <set>

#include "agent/base/lookup.h"
#include "agent/findings/finding.h"
#include "agent/node/checks/restart.h"

namespace cpuwarden {
namespace {

void validate_reservations(const AuditContext& state, const KubeletState& kubelet,
                           const MemoryState& memory_state, RestartVerdict& verdict) {
  const KubeletConfig& config = next_config(state, kubelet);
  if (!verdict.knows(config.reserved_memory, "reservedMemory")) {
    return;
  }
  Resources sums;
  for (const auto& [id, limits] : config.reserved_memory.value()) {
    if (!memory_state.numa_memory.contains(id)) {
      verdict.refuse_config(
          fmt::format("reservedMemory names NUMA node {}, which does not exist", id));
    }
    for (const auto& [resource, amount] : limits) {
      sums[resource] += amount;
    }
  }
  if (value_in(sums, kMemory).is_zero()) {
    verdict.refuse_config("the Static policy needs reservedMemory, and the config has none");
    return;
  }
  if (!verdict.knows(config.unallocatable, "what reservedMemory must add up to")) {
    return;
  }
  const Resources& unallocatable = config.unallocatable.value();
  Resources resources = sums;
  resources.insert(unallocatable.begin(), unallocatable.end());
  for (const auto& [resource, unused] : resources) {
    const Quantity needed = value_in(unallocatable, resource);
    if (value_in(sums, resource) != needed) {
      verdict.refuse_config(
          fmt::format("reservedMemory adds up to {} of {}, and must equal the {} of kubeReserved, "
                      "systemReserved and evictionHard",
                      value_in(sums, resource).binary(), resource, needed.binary()));
    }
  }
}

// The tables as the kubelet would compute them from the machine, without what pods hold.
std::map<std::string, MemoryTable> tables_of(const NumaMemory& machine, const Resources& reserved) {
  std::map<std::string, MemoryTable> tables;
  const auto add = [&](const std::string& resource, Bytes total, Bytes taken) {
    const auto system = static_cast<Bytes>(value_in(reserved, resource).units());
    tables[resource] = {
        .total = total, .system_reserved = system, .allocatable = total - system - taken};
  };
  Bytes in_hugepages = 0;
  for (const auto& [resource, pages] : machine.hugepages) {
    add(resource, pages.total, 0);
    in_hugepages += pages.total;
  }
  add(std::string(kMemory), machine.total, in_hugepages);
  return tables;
}

void validate_sizes(int id, const MemoryNode& node, const AuditContext& state,
                    const KubeletState& kubelet, const MemoryState& memory_state,
                    RestartVerdict& verdict) {
  const auto& reserved = next_config(state, kubelet).reserved_memory;
  const auto machine =
      tables_of(memory_state.numa_memory.at(id), value_in(reserved.value_or({}), id));
  const std::size_t earlier = verdict.refusals.size();
  for (const auto& [resource, now] : machine) {
    const MemoryTable* saved = find_in(node.tables, resource);
    if (saved == nullptr) {
      verdict.refuse(fmt::format("NUMA node {} has {}, which it does not list", id, resource));
    } else if (saved->total != now.total) {
      verdict.refuse(fmt::format("it has {} of {} on NUMA node {}, and the machine now has {}",
                                 format_bytes(saved->total), resource, id,
                                 format_bytes(now.total)));
    } else if (!reserved.is_known()) {
      continue;
    } else if (saved->system_reserved != now.system_reserved) {
      verdict.refuse(fmt::format(
          "it reserves {} of {} on NUMA node {}, and reservedMemory now says {}",
          format_bytes(saved->system_reserved), resource, id, format_bytes(now.system_reserved)));
    } else if (saved->allocatable != now.allocatable && verdict.refusals.size() == earlier) {
      verdict.refuse(fmt::format(
          "its allocatable {} on NUMA node {} does not follow from the totals", resource, id));
    }
  }
  for (const auto& [resource, saved] : node.tables) {
    if (!machine.contains(resource)) {
      verdict.refuse(
          fmt::format("it lists {} on NUMA node {}, which the machine lacks", resource, id));
    }
  }
}

void validate_machine(const AuditContext& state, const KubeletState& kubelet,
                      const MemoryState& memory_state, RestartVerdict& verdict) {
  for (const auto& [id, node] : memory_state.memory_ledger.nodes) {
    if (memory_state.numa_memory.contains(id)) {
      validate_sizes(id, node, state, kubelet, memory_state, verdict);
    } else {
      verdict.refuse(fmt::format("it lists NUMA node {}, which no longer exists", id));
    }
  }
  for (const auto& [id, node] : memory_state.numa_memory) {
    if (!memory_state.memory_ledger.nodes.contains(id)) {
      verdict.refuse(fmt::format("it lacks NUMA node {}", id));
    }
  }
}

void validate_accounting(int id, const MemoryLedger& ledger, const std::vector<MemoryBlock>& blocks,
                         RestartVerdict& verdict) {
  const MemoryNode& node = ledger.nodes.at(id);
  std::int64_t count = 0;
  bool one_group = true;
  std::map<std::string, Bytes> held;
  for (const MemoryBlock& block : blocks) {
    if (block.nodes.contains(id)) {
      ++count;
      one_group = one_group && block.nodes == node.cells;
      held[block.resource] += block.size;
    }
  }
  if (count != node.assignments) {
    verdict.refuse(fmt::format("it counts {} assignments on NUMA node {}, and its entries hold {}",
                               node.assignments, id, count));
  }
  if (count == 0 ? node.cells != CpuSet{id} : !one_group) {
    verdict.refuse(
        fmt::format("NUMA node {} is grouped as {}, and its blocks are not", id, node.cells.str()));
    return;
  }
  for (const auto& [resource, table] : node.tables) {
    const Bytes allocatable = ledger.sum(node.cells, resource, &MemoryTable::allocatable);
    const Bytes reserved = std::min(allocatable, held[resource]);
    if (id == *node.cells.begin() &&
        (ledger.sum(node.cells, resource, &MemoryTable::reserved) != reserved ||
         ledger.sum(node.cells, resource, &MemoryTable::free) != allocatable - reserved)) {
      verdict.refuse(fmt::format(
          "its free and reserved {} on NUMA node {} do not fit the {} that its entries hold",
          resource, node.cells.str(), format_bytes(held[resource])));
    }
  }
}

void validate_entries(const MemoryLedger& ledger, RestartVerdict& verdict) {
  std::vector<MemoryBlock> blocks;
  std::set<std::string> unknown;
  for (const auto& [uid, pod] : ledger.pods) {
    std::ranges::move(pod.charged(), std::back_inserter(blocks));
  }
  for (const MemoryBlock& block : blocks) {
    for (const int id : block.nodes) {
      const MemoryNode* node = find_in(ledger.nodes, id);
      if (node == nullptr || !node->tables.contains(block.resource)) {
        unknown.insert(fmt::format("an entry holds {} on NUMA node {}, which it does not list",
                                   block.resource, id));
      }
    }
  }
  for (const std::string& reason : unknown) {
    verdict.refuse(reason);
  }
  for (const auto& [id, node] : ledger.nodes) {
    validate_accounting(id, ledger, blocks, verdict);
  }
}

}  // namespace

RestartVerdict validate_memory_checkpoint(const PodState& state, const KubeletState& kubelet,
                                          const MemoryState& memory_state) {
  RestartVerdict verdict{.ledger = kKubeletMemoryLedger,
                         .file = std::string(kMemoryCheckpointName)};
  const MemoryLedger& ledger = memory_state.memory_ledger;
  const bool has_pod_entries = std::ranges::any_of(
      ledger.pods, [](const auto& entry) { return !entry.second.pod_level.empty(); });
  const bool is_loaded =
      validate_head({Source::kKubeletMemory, ledger.policy, ledger.checksum, has_pod_entries,
                     "memoryManagerPolicy", &KubeletConfig::memory_policy},
                    state, kubelet, verdict) &&
      ledger.pins();
  const Known<std::string>& policy = next_config(state, kubelet).memory_policy;
  verdict.knows(policy, "memoryManagerPolicy");
  if (is_loaded) {
    validate_entries(ledger, verdict);
  }
  if (state.sources.ok(Source::kNumaMemory)) {
    if (policy.is("Static")) {
      validate_reservations(state, kubelet, memory_state, verdict);
    }
    if (is_loaded && !ledger.nodes.empty()) {  // else the kubelet fills it in
      validate_machine(state, kubelet, memory_state, verdict);
    }
  } else if (is_loaded || policy.is("Static")) {
    verdict.doubts.push_back(state.sources[Source::kNumaMemory].detail);
  }
  discount_if_removed(state, kubelet, verdict);
  return verdict;
}

}  // namespace cpuwarden
