// The parts of a diagnosis. Each is called only with the sources that diagnosis.cc lists for it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "agent/client/diagnosis/diagnosis.h"
#include "agent/findings/make_remedy.h"

namespace cpuwarden {

struct PodEvidence {
  const MachineView& machine;
  const PodView& pod;
  std::vector<const CpuView*> cpus;   // the pod's exclusive CPUs
  std::vector<FindingView> findings;  // about the pod or those CPUs

  // Null unless a finding of this kind is open and not ignored.
  [[nodiscard]] const FindingView* finding(Kind kind) const;
  // That finding's remedy, which the agent has chosen for its node, or else the general one.
  [[nodiscard]] Remedy remedy_of(Kind kind, const Remedy& general) const {
    const FindingView* open = finding(kind);
    return open != nullptr ? open->remedy : general;
  }
  // There are findings of this kind, and all are ignored.
  [[nodiscard]] bool ignores(Kind kind) const;
};

// A finding that names no pod is about each pod whose exclusive CPUs it lists.
inline bool is_about(const FindingView& finding, const PodView& pod) {
  return finding.about.pod_uid.empty() ? finding.cpus.intersects(pod.exclusive)
                                       : finding.about.pod_uid == pod.uid;
}

inline Aspect unmeasured(std::string why) {
  return {.summary = "Not measured: " + std::move(why) + "."};
}

// Where the pod runs.
Aspect assess_cpus(const PodEvidence& evidence);
Aspect assess_siblings(const PodEvidence& evidence);
Aspect assess_memory(const PodEvidence& evidence);
Aspect assess_epp(const PodEvidence& evidence);

// The aspects that take the pod's CPU time.
Aspect assess_throttling(const PodEvidence& evidence);
Aspect assess_run_delay(const PodEvidence& evidence);
Aspect assess_intruders(const PodEvidence& evidence);
Aspect assess_interrupts(const PodEvidence& evidence);
Aspect assess_stalls(const PodEvidence& evidence);

// The id of the aspect that shows a verdict's cause.
std::string_view aspect_of(const Verdict& verdict);
// Makes the aspect say what the verdict says.
void show(const Verdict& verdict, Aspect& aspect);

}  // namespace cpuwarden
