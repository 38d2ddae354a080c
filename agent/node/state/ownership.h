// Who holds each CPU, by the CPU claims and the liveness of their pods.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "agent/base/cpu_set.h"
#include "agent/base/known.h"

namespace cpuwarden {

enum class Liveness : std::uint8_t {
  kAlive,
  kUnknown,
  kMissing,  // dead unless a cgroup appears within the grace; reportable, but nothing is written
  kDead,
};

inline bool is_gone(Liveness liveness) {
  return liveness == Liveness::kMissing || liveness == Liveness::kDead;
}

enum class Pool : std::uint8_t {
  kReserved,
  kShared,
  kExclusive,
  kLeaked,
  kStranded,
  kUnaccounted,
  kConflict,
  kUnknown,  // the ledger has never been readable
};

inline constexpr auto kPoolNames =
    std::to_array<std::string_view>({"reserved", "shared", "exclusive", "leaked", "stranded",
                                     "unaccounted", "conflict", "unknown"});

inline std::string_view name_of(Pool pool) { return kPoolNames.at(std::to_underlying(pool)); }

struct CpuHolder {
  Pool pool = Pool::kUnknown;
  std::string pod_uid;  // empty unless a pod's entry lists the CPU
  std::string container;
  Liveness liveness = Liveness::kUnknown;
};

struct Ownership {
  std::map<int, CpuHolder> cpus;  // the online ones
  Known<CpuSet> reserved;
  CpuSet pinned;  // some container with tasks is confined to these, whatever the ledger says
  std::map<std::string, CpuSet> pinned_by_pod;

  [[nodiscard]] CpuSet in(Pool pool) const;
  // Shared, leaked or stranded, with no container pinned to them.
  [[nodiscard]] CpuSet ownerless() const;
};

}  // namespace cpuwarden
