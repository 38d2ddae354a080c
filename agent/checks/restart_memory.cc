#include <algorithm>
#include <set>

#include "agent/checks/restart.h"
#include "agent/model/finding.h"
#include "agent/model/lookup.h"

namespace cpuwarden {
namespace {

void judge_reservations(const Snapshot& snapshot, RestartVerdict& verdict) {
  const KubeletConfig& config = next_config(snapshot);
  if (!verdict.knows(config.reserved_memory, "reservedMemory")) {
    return;
  }
  Resources sums;
  for (const auto& [id, limits] : config.reserved_memory.value()) {
    if (!snapshot.numa_memory.contains(id)) {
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

// As the kubelet would make it afresh, but for what pods hold.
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

void judge_sizes(int id, const MemoryNode& node, const Snapshot& snapshot,
                 RestartVerdict& verdict) {
  const auto& reserved = next_config(snapshot).reserved_memory;
  const auto machine = tables_of(snapshot.numa_memory.at(id), value_in(reserved.value_or({}), id));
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

void judge_machine(const Snapshot& snapshot, RestartVerdict& verdict) {
  for (const auto& [id, node] : snapshot.memory_ledger.nodes) {
    if (snapshot.numa_memory.contains(id)) {
      judge_sizes(id, node, snapshot, verdict);
    } else {
      verdict.refuse(fmt::format("it lists NUMA node {}, which no longer exists", id));
    }
  }
  for (const auto& [id, node] : snapshot.numa_memory) {
    if (!snapshot.memory_ledger.nodes.contains(id)) {
      verdict.refuse(fmt::format("it lacks NUMA node {}", id));
    }
  }
}

void judge_books(int id, const MemoryLedger& ledger, const std::vector<MemoryBlock>& blocks,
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

void judge_entries(const MemoryLedger& ledger, RestartVerdict& verdict) {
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
    judge_books(id, ledger, blocks, verdict);
  }
}

}  // namespace

RestartVerdict judge_memory_checkpoint(const Snapshot& snapshot) {
  RestartVerdict verdict{.ledger = kKubeletMemoryLedger, .file = kMemoryCheckpointName};
  const MemoryLedger& ledger = snapshot.memory_ledger;
  const bool has_pod_entries = std::ranges::any_of(
      ledger.pods, [](const auto& entry) { return !entry.second.pod_level.empty(); });
  const bool is_loaded =
      judge_head({Source::kKubeletMemory, ledger.policy, ledger.checksum, has_pod_entries,
                  "memoryManagerPolicy", &KubeletConfig::memory_policy},
                 snapshot, verdict) &&
      ledger.pins();
  const Known<std::string>& policy = next_config(snapshot).memory_policy;
  verdict.knows(policy, "memoryManagerPolicy");
  if (is_loaded) {
    judge_entries(ledger, verdict);
  }
  if (snapshot.sources.ok(Source::kNumaMemory)) {
    if (policy.is("Static")) {
      judge_reservations(snapshot, verdict);
    }
    if (is_loaded && !ledger.nodes.empty()) {  // else the kubelet fills it in
      judge_machine(snapshot, verdict);
    }
  } else if (is_loaded || policy.is("Static")) {
    verdict.doubts.push_back(snapshot.sources[Source::kNumaMemory].detail);
  }
  allow_for_removal(snapshot, verdict);
  return verdict;
}

}  // namespace cpuwarden
