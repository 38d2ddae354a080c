#pragma once

#include <map>
#include <string>

#include "agent/node/state/wait.h"

namespace cpuwarden {

// All the waits of one pod's containers, in a minute or in a sum of minutes.
struct PodWaits : Waits {
  TimeRange range;
  Duration recorded{};
  PodName pod;
  std::string workload;
  std::string node;  // only in an answer about several

  // The other must be of another time.
  PodWaits& operator+=(const PodWaits& other) {
    Waits::operator+=(other);
    range |= other.range;
    recorded = std::min(recorded + other.recorded, kLongestTotal);
    pod = other.pod;
    workload = other.workload;
    return *this;
  }
};

// Adds the reading to each pod's entry, but not its time.
inline void add_by_pod(const WaitReading& reading, std::map<PodName, PodWaits>& pods) {
  for (const ContainerWaits& waits : reading.containers) {
    const auto [entry, is_new] = pods.try_emplace(waits.victim->pod);
    if (is_new) {
      entry->second.pod = waits.victim->pod;
    }
    entry->second.workload = waits.victim->workload;
    static_cast<Waits&>(entry->second) += waits;
  }
}

// Adds the time for which each pod's pinned containers waited for its own threads.
inline void add_queued(const WaitReading& reading, std::map<PodName, Duration>& pods) {
  for (const ContainerWaits& waits : reading.containers) {
    if (waits.victim->is_pinned) {
      pods[waits.victim->pod] += waits.causes.at(std::to_underlying(WaitCause::kSelf));
    }
  }
}

}  // namespace cpuwarden
