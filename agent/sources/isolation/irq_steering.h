#pragma once

#include <map>
#include <string>

#include "agent/io/host_paths.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// The names of an interrupt's handlers, with commas. Empty if it has none, or they can't be seen.
std::string irq_handlers(const HostPaths& paths, int irq);

// What one reading of the interrupts leaves for the next.
struct IrqMemory {
  bool needs_second_reading = false;
  std::map<int, std::uint64_t> counts_outside_mask;  // as they were when that was first seen
  std::map<std::string, bool> is_spread;             // by number, name and mask
};

// Finds the device interrupts that are aimed at an exclusive CPU, and who may move each.
class IrqReader {
 public:
  IrqReader(HostPaths paths, bool is_copy) : paths_(std::move(paths)), is_copy_(is_copy) {}

  Result<std::vector<DeviceIrq>> read(const Snapshot& snapshot, int kernel);
  // An interrupt was first seen outside its mask, and only its count can tell if it is stuck there.
  [[nodiscard]] bool needs_second_reading() const { return memory_.needs_second_reading; }

 private:
  HostPaths paths_;
  bool is_copy_;
  IrqMemory memory_;
};

}  // namespace cpuwarden
