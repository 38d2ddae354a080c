#include "agent/node/derive/admission/cpu_packing.h"

#include <algorithm>
#include <array>
#include <span>

namespace cpuwarden {
namespace {

// Splits the CPUs level by level. At each the smallest part comes first, and then the lowest.
std::vector<CpuSet> packing_order(const CpuPlaces& machine, const CpuSet& cpus,
                                  std::span<const TopologyLevel> levels) {
  if (levels.empty()) {
    return {cpus};
  }
  std::map<int, CpuSet> by_id;
  for (const int cpu : cpus) {
    by_id[machine.at(cpu).*levels.front()].add(cpu);
  }
  std::multimap<int, CpuSet> by_size;
  for (const auto& [id, part] : by_id) {
    by_size.emplace(part.size(), part);
  }
  std::vector<CpuSet> order;
  for (const auto& [size, part] : by_size) {
    std::ranges::move(packing_order(machine, part, levels.subspan(1)), std::back_inserter(order));
  }
  return order;
}

}  // namespace

std::map<int, CpuSet> cpus_by(TopologyLevel level, const CpuPlaces& machine) {
  std::map<int, CpuSet> groups;
  for (const auto& [cpu, place] : machine) {
    groups[place.*level].add(cpu);
  }
  return groups;
}

CpuSet take_packed(const CpuPlaces& machine, CpuSet available, int count) {
  std::array levels = {&CpuPlace::numa_node, &CpuPlace::socket, &CpuPlace::core};
  if (cpus_by(&CpuPlace::socket, machine).size() < cpus_by(&CpuPlace::numa_node, machine).size()) {
    std::swap(levels[0], levels[1]);
  }
  CpuSet taken;
  for (std::size_t depth = 0; depth < levels.size(); ++depth) {
    const std::map<int, CpuSet> wholes = cpus_by(levels.at(depth), machine);
    for (const CpuSet& part :
         packing_order(machine, available, std::span(levels).first(depth + 1))) {
      if (part == wholes.at(machine.at(*part.begin()).*levels.at(depth)) &&
          taken.size() + part.size() <= count) {
        taken |= part;
      }
    }
    available -= taken;
  }
  for (const CpuSet& core : packing_order(machine, available, levels)) {
    for (const int cpu : core) {
      if (taken.size() < count) {
        taken.add(cpu);
      }
    }
  }
  return taken;
}

Known<CpuSet> static_reservation(const KubeletConfig& config, const Topology& topology) {
  if (!config.reserved_cpus.is({})) {
    return config.reserved_cpus;
  }
  if (!config.reserved_count.is_known()) {
    return Known<CpuSet>::unknown(config.reserved_count.note());
  }
  if (!config.spreads_cpus.is(false)) {
    return Known<CpuSet>::unknown(
        config.spreads_cpus.is_known()
            ? "a policy option changes which CPUs the kubelet picks; pass --reserved-cpus"
            : config.spreads_cpus.note());
  }
  CpuSet all;
  for (const auto& [cpu, place] : topology.cpus) {
    all.add(cpu);
  }
  return {take_packed(topology.cpus, all, std::min(all.size(), config.reserved_count.value())),
          config.reserved_count.note()};
}

}  // namespace cpuwarden
