#include "agent/app/detail_reader.h"

#include <algorithm>

#include "agent/app/take.h"
#include "agent/kernel/cgroup_details.h"
#include "agent/kernel/cpufreq.h"
#include "agent/kernel/procfs.h"
#include "agent/kubelet/crio_saved.h"
#include "agent/kubelet/device_checkpoint.h"
#include "agent/model/power.h"
#include "agent/model/sandboxes.h"

namespace cpuwarden {
namespace {

constexpr Duration kDyingCountInterval = 1min;

}  // namespace

void DetailReader::read(const CgroupLayout& layout, Snapshot& snapshot) {
  Sources& sources = snapshot.sources;
  if (sources.ok(Source::kCgroups)) {
    if (const Status status = read_cgroup_details(layout, snapshot); !status) {
      sources[Source::kCgroups] = SourceStatus::error(status.error().message);
    }
  }
  take(read_device_checkpoint(paths_), snapshot.device_ledger, sources[Source::kKubeletDevice]);
  take(read_crio_saved(paths_), snapshot.crio_saved, sources[Source::kCrio]);
  if (snapshot.depth == Depth::kFull) {
    take(cni_.read(Sandboxes(snapshot).with_cgroup(), snapshot.now, snapshot.settings.grace > 0s),
         snapshot.cni, sources[Source::kCni]);
  }
  take(read_interrupts(paths_, snapshot.ownership.in(Pool::kExclusive)), snapshot.interrupts,
       sources[Source::kInterrupts]);
  read_tunings(snapshot);
  read_cpu_identity_once(snapshot);
  if (snapshot.now.monotonic >= dying_count_due_ && !layout.root.empty()) {
    snapshot.dying_cgroups = count_dying_cgroups(layout, paths_);
    dying_count_due_ = snapshot.now.monotonic + kDyingCountInterval;
  }
  remember_counters(snapshot);
}

void DetailReader::read_tunings(Snapshot& snapshot) const {
  CpuSet tuned = power_manager_applies(snapshot) ? snapshot.ownership.ownerless() : CpuSet{};
  for (const SavedTuning& saved : snapshot.crio_saved) {
    tuned.add(saved.cpu);
  }
  snapshot.tuning.clear();
  for (const int cpu : snapshot.topology.online& tuned) {
    snapshot.tuning[cpu] = read_tuning(paths_, cpu);
  }
}

// On older kernels, opening /proc/cpuinfo interrupts every busy CPU.
void DetailReader::read_cpu_identity_once(Snapshot& snapshot) {
  const StringMap labels = snapshot.objects.node.value_or(NodeObject{}).labels;
  const bool has_use = std::ranges::any_of(labels, [](const auto& label) {
    const std::string_view domain = std::string_view(label.first).substr(0, label.first.find('/'));
    return domain.ends_with(".node.kubevirt.io") ||
           label.first.starts_with("feature.node.kubernetes.io/cpu-feature-");
  });
  SourceStatus& status = snapshot.sources[Source::kCpuinfo];
  if (!has_use && !has_read_cpuinfo_) {
    status = SourceStatus::ok("not read, since no label calls for it");
  } else if (!has_read_cpuinfo_) {
    take(read_cpuinfo(paths_), snapshot.cpu_identity, status);
    has_read_cpuinfo_ = status.state == SourceState::kOk;
  }
  // On newer kernels, merely reading this setting rebuilds the scheduler's domains.
  if (snapshot.depth == Depth::kFull && labels.contains("kubevirt.io/realtime")) {
    snapshot.cpu_identity.unlimited_realtime = has_unlimited_realtime(paths_);
  }
}

}  // namespace cpuwarden
