// What the agent remembers of each pod that a ledger has listed. Liveness depends on it.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "agent/base/time.h"

namespace cpuwarden {

struct PodLifetime {
  std::optional<Instant> listed_at;  // when the pod's ledger entry appeared
  bool listed_before_start = false;  // then the entry may be older than `listed_at`
  bool was_in_api = false;
  bool had_cgroup = false;
  std::optional<Instant> missing_since;
  std::optional<Instant> gone_at;  // when the pod's cgroup was seen to go
  std::optional<Instant> dead_since;
  bool has_cpu_claim = false;
  bool ever_had_cpu_claim = false;
  bool in_memory_ledger = false;
  // The pod was dead, and stayed in the memory ledger when another pod was admitted.
  bool outlived_admission = false;
};

struct Lifetimes {
  std::map<std::string, PodLifetime> pods;  // by UID
  std::map<int, std::string> last_owner;    // the UID that holds each CPU, or held it last
  bool has_read_ledger = false;
};

}  // namespace cpuwarden
