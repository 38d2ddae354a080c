#include "agent/node/state/kubelet_config.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "agent/node/state/machine.h"

namespace cpuwarden {
namespace {

CpuSet lowest_cores(const Topology& topology, int count) {
  std::vector<std::tuple<int, int, int, int>> order;
  order.reserve(topology.cpus.size());
  for (const auto& [cpu, place] : topology.cpus) {
    order.emplace_back(place.socket, place.numa_node, place.core, cpu);
  }
  std::ranges::sort(order);
  order.resize(std::min<std::size_t>(order.size(), count));
  CpuSet cpus;
  for (const auto& [socket, node, core, cpu] : order) {
    cpus.add(cpu);
  }
  return cpus;
}

}  // namespace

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
  return {lowest_cores(topology, config.reserved_count.value()), config.reserved_count.note()};
}

}  // namespace cpuwarden
