// The parts of a diagnosis. Each is called only with the sources that diagnosis.cc lists for it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "agent/model/diagnosis.h"

namespace cpuwarden {

struct Patient {
  const MachineView& machine;
  const PodView& pod;
  std::vector<const CpuView*> cpus;   // its exclusive ones
  std::vector<FindingView> findings;  // about it or them

  // Null unless one is open and not ignored.
  [[nodiscard]] const FindingView* finding(std::string_view kind) const;
  // There are findings of this kind, and all are ignored.
  [[nodiscard]] bool ignores(std::string_view kind) const;
};

// A wrong cpuset is what makes the other losses, so it outranks them all.
inline constexpr double kRootCause = 2;

// A finding that names no pod is about each pod whose exclusive CPUs it lists.
inline bool is_about(const FindingView& finding, const PodView& pod) {
  return finding.pod_uid.empty() ? finding.cpus.intersects(pod.exclusive)
                                 : finding.pod_uid == pod.uid;
}

inline Aspect unmeasured(std::string why) {
  return {.summary = "Not measured: " + std::move(why) + "."};
}

// Where the pod runs.
Aspect judge_cpus(const Patient& patient);
Aspect judge_siblings(const Patient& patient);
Aspect judge_memory(const Patient& patient);
Aspect judge_epp(const Patient& patient);

// What takes its time.
Aspect judge_throttling(const Patient& patient);
Aspect judge_run_delay(const Patient& patient);
Aspect judge_intruders(const Patient& patient);
Aspect judge_interrupts(const Patient& patient);

}  // namespace cpuwarden
