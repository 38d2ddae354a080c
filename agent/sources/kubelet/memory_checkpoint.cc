#include "agent/sources/kubelet/memory_checkpoint.h"

#include "agent/base/text.h"
#include "agent/node/state/kubelet.h"
#include "agent/sources/kubelet/checkpoint_file.h"
#include "agent/sources/kubelet/checksum.h"

namespace cpuwarden {
namespace {

// Decodes as Go does: a missing value is zero, and one of the wrong type is an error. The first
// error is kept.
class Decoder {
 public:
  Result<MemoryLedger> decode(Json state) {
    MemoryLedger ledger{.policy = state["policyName"].text()};
    require(!ledger.policy.empty(), "it has no policyName");
    for (const auto& [key, node] : members(state["machineState"])) {
      ledger.nodes[node_id(key)] = decode_node(node);
    }
    for (const auto& [uid, containers] : members(state["entries"])) {
      for (const auto& [name, blocks] : members(containers)) {
        ledger.pods[std::string(uid)].containers[std::string(name)] = decode_blocks(blocks);
      }
    }
    for (const auto& [uid, entry] : members(state["podEntries"])) {
      ledger.pods[std::string(uid)].pod_level = decode_blocks(entry["memoryBlocks"]);
    }
    return problem_.empty() ? Result<MemoryLedger>(std::move(ledger)) : fail("{}", problem_);
  }

 private:
  void require(bool condition, const std::string& problem) {
    if (!condition && problem_.empty()) {
      problem_ = problem;
    }
  }

  void require_type(Json value, bool is_right, std::string_view type) {
    if (value && !is_right) {
      require(false, fmt::format("{} is not {}", excerpt(value.dump()), type));
    }
  }

  std::vector<std::pair<std::string_view, Json>> members(Json value) {
    require_type(value, value.is_object(), "an object");
    return value.members();
  }

  std::vector<Json> items(Json value) {
    require_type(value, value.is_array(), "a list");
    return value.items();
  }

  Bytes size(Json value) {
    const auto number = parse_number<Bytes>(value.dump());
    require_type(value, number.has_value(), "a whole number");
    return number.value_or(0);
  }

  int node_id(std::string_view text) {
    const int id = parse_number<int>(text).value_or(-1);
    const bool valid = id >= 0 && id < CpuSet::kLimit;
    require(valid, excerpt(text) + " is not a NUMA node");
    return valid ? id : 0;
  }

  CpuSet node_set(Json list) {
    CpuSet nodes;
    for (const Json id : items(list)) {
      nodes.add(node_id(id.dump()));
    }
    return nodes;
  }

  MemoryNode decode_node(Json json) {
    const Json count = json["numberOfAssignments"];
    require_type(count, count.integer().has_value(), "a whole number");
    MemoryNode node{.assignments = count.integer().value_or(0), .cells = node_set(json["cells"])};
    for (const auto& [resource, table] : members(json["memoryMap"])) {
      node.tables[std::string(resource)] = {.total = size(table["total"]),
                                            .system_reserved = size(table["systemReserved"]),
                                            .allocatable = size(table["allocatable"]),
                                            .reserved = size(table["reserved"]),
                                            .free = size(table["free"])};
    }
    return node;
  }

  std::vector<MemoryBlock> decode_blocks(Json list) {
    std::vector<MemoryBlock> blocks;
    for (const Json block : items(list)) {
      blocks.push_back({.nodes = node_set(block["numaAffinity"]),
                        .resource = block["type"].text(),
                        .size = size(block["size"])});
    }
    return blocks;
  }

  std::string problem_;
};

}  // namespace

Result<MemoryLedger> parse_memory_checkpoint(std::string_view text) {
  return parse_checkpoint<MemoryLedger>(
      text, [](Json state) { return Decoder().decode(state); }, verify_memory_checksum);
}

Result<MemoryLedger> read_memory_checkpoint(const HostPaths& paths, WallTime now) {
  return read_checkpoint(fmt::format("{}/{}", paths.kubelet, kMemoryCheckpointName),
                         parse_memory_checkpoint, now);
}

}  // namespace cpuwarden
