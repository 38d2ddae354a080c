// Which CPUs are promised to which containers, whoever made the promise.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "agent/base/cpu_set.h"
#include "agent/base/time.h"

namespace cpuwarden {

struct PodCpus {
  std::map<std::string, CpuSet> containers;
  CpuSet pod_level;

  [[nodiscard]] CpuSet all() const;
  bool operator==(const PodCpus&) const = default;
};

template <typename Pods>
CpuSet all_cpus_of(const Pods& pods) {
  CpuSet cpus;
  for (const auto& [uid, pod] : pods) {
    cpus |= pod.all();
  }
  return cpus;
}

struct PodClaims : PodCpus {
  std::string_view ledger;
  Duration age{};  // since that ledger was last written
};

// The claims of every ledger, merged. Checks, metrics and EPP use only these, and no single ledger.
struct CpuClaims {
  bool pins = false;  // otherwise no ledger sets cpusets, and every CPU is shared
  CpuSet shared;
  std::map<std::string, PodClaims> pods;  // the exclusive claims, by UID
  std::string_view shared_ledger;
  bool is_current = false;    // a ledger was read just now, and none is in error
  bool is_unknown = false;    // a ledger is in error, and has never been readable
  bool allows_writes = true;  // false if a ledger may not say what its keeper believes

  [[nodiscard]] CpuSet assigned() const;
  // Null unless the container has CPUs of its own.
  [[nodiscard]] const CpuSet* entry(const std::string& pod_uid, const std::string& container) const;
  // The ledger that holds the pod's claims, or else the one that keeps the shared pool.
  [[nodiscard]] std::string_view ledger_of(const std::string& pod_uid) const;
};

}  // namespace cpuwarden
