#include "agent/node/derive/counter_trends.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

void record_counters(Snapshot& snapshot) {
  std::map<std::string, std::uint64_t> counters;
  const auto note = [&](const std::string& path, const CgroupDetails& details) {
    if (details.throttled_periods) {
      counters[throttling_key(path)] = *details.throttled_periods;
    }
  };
  for (const auto& [uid, pod] : snapshot.cgroups) {
    note(pod.path, *pod.details);
    for (const auto& [id, container] : pod.containers) {
      note(container.path, container.details);
    }
  }
  for (const auto& [cpu, interrupts] : snapshot.interrupts) {
    const Pod* owner = pod_spec(snapshot, value_in(snapshot.ownership.cpus, cpu).pod_uid);
    if (owner == nullptr || !owner->has_annotation_under(kIrqAnnotation)) {
      continue;
    }
    for (const auto& [device, count] : interrupts.devices) {
      counters[interrupt_key(cpu, device)] = count;
    }
  }
  snapshot.counter_trends.update(counters, snapshot.now.monotonic);
}

}  // namespace cpuwarden
