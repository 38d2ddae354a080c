#include "agent/report/admission.h"

#include <algorithm>

#include "agent/node/derive/liveness.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {
namespace {

template <typename T>
T required_setting(std::string_view name, const Known<T>& setting, AdmissionState& state) {
  if (!setting.is_known()) {
    state.unknown.insert(fmt::format("{} is unknown: {}", name, setting.note()));
  }
  return setting.value_or({});
}

bool has_required_source(Source source, const Snapshot& snapshot, AdmissionState& state) {
  const SourceStatus& status = snapshot.sources[source];
  if (status.state != SourceState::kOk) {
    state.unknown.insert(fmt::format("{} can't be read: {}", name_of(source), status.detail));
  }
  return status.state == SourceState::kOk;
}

void add_cpu_manager(const Snapshot& snapshot, AdmissionState& state) {
  const CpuLedger& ledger = snapshot.cpu_ledger;
  state.cpu_policy = ledger.policy;
  if (!has_required_source(Source::kKubeletCpu, snapshot, state) || !ledger.pins()) {
    return;
  }
  state.cpu_options =
      required_setting("cpuManagerPolicyOptions", snapshot.kubelet_config.cpu_options, state);
  state.reserved_cpus = required_setting("reservedSystemCPUs", snapshot.ownership.reserved, state);
  state.free_cpus = ledger.default_set - state.reserved_cpus;
  for (const auto& [uid, pod] : ledger.pods) {
    state.free_cpus |= liveness_of(snapshot, uid) == Liveness::kDead ? pod.all() : CpuSet{};
  }
  if (has_required_source(Source::kTopology, snapshot, state) &&
      !snapshot.topology.online.covers(state.free_cpus)) {
    state.unknown.insert("the kubelet's checkpoint has CPUs that are offline; see `preflight`");
  }
}

void release_block(const MemoryBlock& block, std::map<int, MemoryNode>& nodes) {
  Bytes left = block.size;
  for (const int id : block.nodes) {
    MemoryNode& node = nodes[id];
    if (--node.assignments == 0) {
      node.cells = {id};
    }
    MemoryTable& table = node.tables[block.resource];
    const Bytes here = std::min(left, table.reserved);
    table.reserved -= here;
    table.free += here;
    left -= here;
  }
}

void add_memory_manager(const Snapshot& snapshot, AdmissionState& state) {
  if (!snapshot.sources.ok(Source::kKubeletMemory) &&
      snapshot.kubelet_config.memory_policy.is("None")) {
    state.memory_policy = "None";
    return;
  }
  const MemoryLedger& ledger = snapshot.memory_ledger;
  state.memory_policy = ledger.policy;
  if (!has_required_source(Source::kKubeletMemory, snapshot, state) || !ledger.pins()) {
    return;
  }
  state.memory = ledger.nodes;
  for (const auto& [uid, pod] : ledger.pods) {
    if (liveness_of(snapshot, uid) == Liveness::kDead) {
      for (const MemoryBlock& block : pod.charged()) {
        release_block(block, state.memory);
      }
    }
  }
}

void add_topology_manager(const KubeletConfig& config, AdmissionState& state) {
  state.topology_policy = required_setting("topologyManagerPolicy", config.topology_policy, state);
  if (config.topology_policy.value_or("none") != "none") {
    state.topology_scope = required_setting("topologyManagerScope", config.topology_scope, state);
    state.topology_options =
        required_setting("topologyManagerPolicyOptions", config.topology_options, state);
  }
}

void add_device_manager(const Snapshot& snapshot, AdmissionState& state) {
  // The kubelet's socket shows that the folder is in sight, and only has no checkpoint yet.
  if (!snapshot.sources.ok(Source::kKubeletDevice) &&
      (snapshot.sources.failed(Source::kKubeletDevice) ||
       !snapshot.sources.ok(Source::kKubeletProcess))) {
    return;
  }
  const DeviceNodes nodes = snapshot.device_nodes.value_or({});
  std::map<std::string, DevicePool>& pools = state.devices.emplace();
  for (const DeviceId& device : snapshot.registered_devices) {
    DevicePool& pool = pools[device.resource];
    const CpuSet* place = find_in(nodes, device);
    if (place == nullptr) {
      pool.unplaced_because = snapshot.device_nodes.is_known()
                                  ? "the kubelet does not list each of them"
                                  : snapshot.device_nodes.note();
      continue;
    }
    const auto same = std::ranges::find(pool.groups, *place, &DeviceGroup::nodes);
    DeviceGroup& group =
        same != pool.groups.end() ? *same : pool.groups.emplace_back(DeviceGroup{*place});
    ++group.total;
    group.free += std::ranges::all_of(value_in(snapshot.device_ledger, device),
                                      [&](const std::string& uid) {
                                        return liveness_of(snapshot, uid) == Liveness::kDead;
                                      })
                      ? 1
                      : 0;
  }
}

}  // namespace

AdmissionState admission_state(const Snapshot& snapshot) {
  AdmissionState state;
  if (snapshot.sources.ok(Source::kKubeletProcess) && !snapshot.kubelet_process.is_running) {
    state.unknown.insert("the kubelet is not running");
  }
  add_cpu_manager(snapshot, state);
  add_memory_manager(snapshot, state);
  add_device_manager(snapshot, state);
  if (state.pins_cpus() || state.pins_memory() || !snapshot.registered_devices.empty()) {
    has_required_source(Source::kKubeletConfig, snapshot, state);
    add_topology_manager(snapshot.kubelet_config, state);
  }
  if (snapshot.sources.ok(Source::kPods)) {
    state.requested = sum_of_requests(snapshot.objects);
  }
  return state;
}

}  // namespace cpuwarden
