#pragma once

#include <unordered_map>

#include "agent/base/time.h"
#include "agent/node/state/affinity.h"
#include "agent/tracing/slot_table.h"

namespace cpuwarden {

// Sums up each container's threads, from the task iterator.
class AffinityReader {
 public:
  AffinityReader(const BpfPrograms& programs, const SlotTable& slots)
      : programs_(programs), slots_(slots) {}

  const AffinityState& read(Instant now);

 private:
  const BpfPrograms& programs_;
  const SlotTable& slots_;
  AffinityState state_;
  Instant read_at_;
  std::unordered_map<std::uint32_t, std::uint64_t> busy_ns_;  // by thread
};

}  // namespace cpuwarden
