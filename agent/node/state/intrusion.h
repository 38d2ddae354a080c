#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "agent/base/time.h"
#include "agent/node/state/cgroup.h"

namespace cpuwarden {

// Who used a CPU, as seen from its owner.
enum class UsedBy : std::uint8_t { kOwner, kPod, kHost, kKernel, kIdle, kUnknown };

inline constexpr Duration kIntrusionWindow = 1min;

// What one process took from an exclusive CPU during the last window.
struct Intrusion {
  int cpu = 0;
  UsedBy by = UsedBy::kUnknown;
  Account account;
  std::string process;
  std::uint64_t stays = 0;
  Duration total{};
  Duration longest{};
  Instant last_seen;  // to within a few seconds, and never too early
};

// An Intrusion with names in place of ids, as it is shown.
struct Intruder {
  int cpu = 0;
  UsedBy by = UsedBy::kUnknown;
  std::string process;
  std::string origin;  // a pod as NAMESPACE/NAME, or a unit, where there is one
  std::uint64_t stays = 0;
  Duration total{};
  Duration longest{};
  Duration ago{};
};

// runc, crun and conmon enter a container's cgroup before its cpuset confines them.
bool is_container_runtime(std::string_view process);

// How much of one CPU is too much.
struct IntrusionLimits {
  double share = 0;
  Duration stay{};
};

}  // namespace cpuwarden
