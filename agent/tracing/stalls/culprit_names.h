#pragma once

#include <map>
#include <span>

#include "agent/base/names.h"
#include "agent/io/host_paths.h"
#include "agent/node/state/stall.h"
#include "agent/tracing/slot_table.h"

namespace cpuwarden {

std::string name_in_comm(std::span<const __u64, 2> comm);

inline std::optional<int> known_pid(std::uint32_t pid) {
  return pid != 0 ? std::optional(static_cast<int>(pid)) : std::nullopt;
}

// Turns the kernel program's slots, numbers and addresses into names.
class CulpritNames {
 public:
  CulpritNames(const BpfPrograms& programs, const SlotTable& slots, HostPaths paths)
      : programs_(programs), slots_(slots), paths_(std::move(paths)) {}

  Culprit name(const cw_culprit& raw, const std::string& owner_uid, const Names& names);
  const std::string& function_at(std::uint64_t address);
  // Must run now and then, since interrupt numbers and the addresses of modules are reused.
  void forget() {
    functions_.clear();
    devices_.clear();
  }

 private:
  const std::string& device_of(int irq);

  const BpfPrograms& programs_;
  const SlotTable& slots_;
  HostPaths paths_;
  std::map<std::uint64_t, std::string> functions_;
  std::map<int, std::string> devices_;
};

}  // namespace cpuwarden
