#pragma once

#include <map>
#include <string>

#include "agent/node/state/wait.h"

namespace cpuwarden {

// All the waits of one pod's containers, in a minute or in a sum of minutes.
struct PodWaits : Waits {
  WallTime time;  // the start
  Duration recorded{};
  PodName pod;
  std::string workload;
  std::string node;  // only in an answer about several
};

// Adds the reading to each pod's entry. A new entry starts at `start`.
inline void add_by_pod(const WaitReading& reading, WallTime start,
                       std::map<PodName, PodWaits>& pods) {
  for (const ContainerWaits& waits : reading.containers) {
    PodWaits& pod = pods.try_emplace(waits.victim->pod, PodWaits{{}, start, {}, waits.victim->pod})
                        .first->second;
    pod.workload = waits.victim->workload;
    pod += waits;
  }
}

}  // namespace cpuwarden
