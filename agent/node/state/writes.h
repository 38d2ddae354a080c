// Who last changed a setting, as the optional kernel programs saw it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "agent/base/time.h"

namespace cpuwarden {

enum class Setting : std::uint8_t {
  kCpus,
  kMems,
  kQuota,
  kEpp,
  kGovernor,
  kIrqMask,
  kWorkqueueMask,
  kRpsMask
};

struct Write {
  std::string writer;  // "tuned (pid 812, tuned.service)"
  Instant at;
};

struct Writes {
  std::map<std::pair<std::string, Setting>, Write> cgroups;  // by container id or pod UID
  std::map<std::pair<int, Setting>, Write> cpus;
  // By an interrupt's number, or by "irq" for the default mask, "workqueue" or "rps".
  std::map<std::string, Write> tuning;

  // The container's own cgroup or its pod's, whichever was written last.
  [[nodiscard]] std::string to_container(const std::string& pod_uid, const std::string& id,
                                         Setting setting) const;
  // A change of governor changes EPP too.
  [[nodiscard]] std::string to_epp(int cpu) const;
};

}  // namespace cpuwarden
