#include <algorithm>
#include <set>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/node/checks/checks.h"
#include "agent/node/derive/liveness.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostIrqsNamed = 5;

// With "housekeeping", CRI-O leaves interrupts on each container's first core. It gives them back
// while a container is in back-off.
bool asked_for_none(int cpu, const CpuHolder& holder, const CpuState& state) {
  const Pod* pod = holder.pool == Pool::kExclusive ? pod_spec(state, holder.pod_uid) : nullptr;
  const bool runs = pod != nullptr && is_running(state, holder.pod_uid, holder.container);
  const std::string asked = runs ? pod->crio_annotation(kIrqAnnotation, holder.container) : "";
  const CpuSet* held = state.claims.entry(holder.pod_uid, holder.container);
  if (asked == "housekeeping" && held != nullptr) {
    return value_in(state.topology.cpus, cpu).core !=
           value_in(state.topology.cpus, *held->begin()).core;
  }
  return asked == "disable" || asked == "true";
}

// `device` is the interrupt's number and name.
bool is_steered_by_a_pod(const std::string& device, const HostIsolation& host) {
  return words(device).back().starts_with("vfio-") ||
         (host.irqs.is_known() && std::ranges::any_of(host.irqs.value(), [&](const DeviceIrq& irq) {
            return irq.steering == Steering::kByItsPod &&
                   parse_number<int>(words(device).front()) == irq.number;
          }));
}

}  // namespace

Findings check_irq_on_exclusive(const CpuState& state, const CounterState& counters,
                                const IsolationState& host) {
  std::map<std::string, std::pair<CpuSet, std::set<std::string>>> by_pod;
  for (const auto& [cpu, interrupts] : counters.interrupts) {
    const CpuHolder holder = value_in(state.ownership.cpus, cpu);
    for (const auto& [device, count] : interrupts.devices) {
      if (counters.counter_trends.is_rising(interrupt_key(cpu, device), state.now.monotonic) &&
          !is_steered_by_a_pod(device, host.isolation) && asked_for_none(cpu, holder, state)) {
        auto& [cpus, devices] = by_pod[holder.pod_uid];
        cpus.add(cpu);
        if (devices.size() < kMostIrqsNamed) {
          devices.insert(device);
        }
      }
    }
  }
  Findings findings;
  for (const auto& [uid, hit] : by_pod) {
    Finding& finding = findings.emplace_back(Finding{
        .subject = uid,
        .cpus = hit.first,
        .per_cpu = true,
        .message = fmt::format("device interrupts fire here, though pod {} asked for none: {}",
                               state.names.pod(uid).str(), join(hit.second, ", "))});
    finding.name_pod(uid, state.names);
  }
  return findings;
}

}  // namespace cpuwarden
