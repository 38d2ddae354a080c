// Which CPUs are promised to which containers, whoever made the promise.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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
  Duration age{};               // since that ledger was last written
  bool lends_to_batch = false;  // batch pods run on these CPUs by design
  bool has_no_pod = false;      // then the key is the ledger's own id for the claim
};

// How a container's cpuset may differ, by design, from the CPUs that it was given.
enum class Leeway : std::uint8_t {
  kNone,
  kNarrower,
  kAlsoShared,
  kOffExclusive,  // anything that stays off the exclusive CPUs of others
  kAny,           // the keeper leaves the cpuset alone, so even an overlap is only info
};

// The CPUs that a ledger gave a container, exclusive or not.
struct Confinement {
  std::string_view ledger;
  CpuSet cpus;
  Leeway leeway = Leeway::kNone;
};

// What a ledger's keeper does to one pod by design, so that no check calls it a fault.
struct KeeperPractice {
  bool decides_pinning = false;  // in place of the kubelet
  bool sets_quota = false;
  bool may_raise_quota = false;  // for a while; it never lowers or lifts it

  // Set if the keeper's annotation on the pod is not one that it would write.
  std::string_view ignored_annotation;
  std::string ignored_because;
};

// The claims of every ledger, merged. Checks, metrics and EPP use only these, and no single ledger.
struct CpuClaims {
  bool pins = false;  // otherwise no ledger sets cpusets, and every CPU is shared
  CpuSet shared;
  std::map<std::string, PodClaims> pods;  // the exclusive claims, by UID
  // A second ledger's claims on containers that are pinned already. They are in none of the above.
  std::map<std::string, PodClaims> rivals;
  // The exceptions to "its own CPUs, or else the shared pool", by UID and container. An empty name
  // stands for every container of the pod, and an empty set for the usual CPUs.
  std::map<std::pair<std::string, std::string>, Confinement> confinements;
  std::set<std::string> batch_pods;
  std::map<std::string, KeeperPractice> practices;  // by UID
  std::string_view quota_keeper;   // set if another than the kubelet may manage quotas
  bool has_weight_keeper = false;  // another than the kubelet sets the containers' weights
  double quota_divisor = 1;        // a keeper may divide any pod's quota by this
  Leeway shared_leeway = Leeway::kNone;
  std::vector<CpuSet> pool_cpusets;  // the parts of the shared pool that unpinned pods are kept to
  std::string_view shared_ledger;
  bool has_pools = false;  // a keeper confines unpinned pods to parts of the shared CPUs
  // Exclusive CPUs whose keeper lets others run there until their container does.
  CpuSet unenforced;
  std::string_view lagging_keeper;  // set if a ledger is known to trail what its keeper has done
  bool is_current = false;          // a ledger was read just now, and none is in error
  bool is_unknown = false;          // a ledger is in error, and has never been readable
  bool allows_writes = true;        // false if a ledger may not say what its keeper believes

  [[nodiscard]] CpuSet assigned() const;
  // Null unless the container has CPUs of its own.
  [[nodiscard]] const CpuSet* entry(const std::string& pod_uid, const std::string& container) const;
  // The ledger that holds the pod's claims, or else the one that keeps the shared pool.
  [[nodiscard]] std::string_view ledger_of(const std::string& pod_uid) const;
  [[nodiscard]] Confinement confinement_of(const std::string& pod_uid,
                                           const std::string& container) const;
  // Whether `guest` runs by design on this exclusive CPU of `owner`.
  [[nodiscard]] bool lets_in(int cpu, const std::string& owner, const std::string& guest) const;
};

}  // namespace cpuwarden
