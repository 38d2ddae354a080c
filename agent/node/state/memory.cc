#include "agent/node/state/memory.h"

#include <algorithm>
#include <limits>

#include "agent/base/lookup.h"
#include "agent/base/quantity.h"
#include "agent/base/text.h"

namespace cpuwarden {

std::string format_bytes(Bytes bytes) {
  constexpr Bytes kMost = std::numeric_limits<std::int64_t>::max();
  return Quantity::from_units(static_cast<std::int64_t>(std::min(bytes, kMost))).binary();
}

std::optional<PageSize> PageSize::from_sysfs(std::string_view folder) {
  const bool named = strip_prefix(folder, "hugepages-") && strip_suffix(folder, "kB");
  const Bytes kibibytes = named ? parse_number<std::uint32_t>(folder).value_or(0) : 0;
  return kibibytes > 0 ? std::optional(PageSize{kibibytes * 1024}) : std::nullopt;
}

std::optional<PageSize> PageSize::from_resource(std::string_view resource) {
  const std::int64_t bytes = strip_prefix(resource, "hugepages-")
                                 ? Quantity::parse(resource).value_or(Quantity{}).units()
                                 : 0;
  return bytes > 0 ? std::optional(PageSize{static_cast<Bytes>(bytes)}) : std::nullopt;
}

std::string PageSize::cgroup_token() const {
  if (bytes >> 30U > 0) {
    return fmt::format("{}GB", bytes >> 30U);
  }
  return bytes >> 20U > 0 ? fmt::format("{}MB", bytes >> 20U) : fmt::format("{}KB", bytes >> 10U);
}

std::vector<MemoryBlock> PodMemory::charged() const {
  std::vector<MemoryBlock> all = pod_level;
  for (const auto& [name, blocks] : containers) {
    if (pod_level.empty()) {
      all.insert(all.end(), blocks.begin(), blocks.end());
    }
  }
  return all;
}

CpuSet MemoryLedger::nodes_of(const std::string& pod_uid, const std::string& container) const {
  CpuSet spanned;
  if (const PodMemory* pod = find_in(pods, pod_uid)) {
    for (const MemoryBlock& block : value_in(pod->containers, container)) {
      spanned |= block.nodes;
    }
  }
  return spanned;
}

Bytes MemoryLedger::sum(const CpuSet& group, const std::string& resource,
                        Bytes MemoryTable::* field) const {
  Bytes total = 0;
  for (const auto& [id, node] : nodes) {
    total += group.contains(id) ? value_in(node.tables, resource).*field : 0;
  }
  return total;
}

}  // namespace cpuwarden
