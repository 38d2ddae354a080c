#pragma once

#include <map>
#include <vector>

#include "agent/node/state/snapshot.h"
#include "agent/tracing/stalls/culprit_names.h"

namespace cpuwarden {

// Polls the kernel programs' flights, and puts them into words.
class FlightRecorder {
 public:
  FlightRecorder(const BpfPrograms& programs, const SlotTable& slots, const HostPaths& paths)
      : programs_(programs),
        slots_(slots),
        names_(programs, slots, paths),
        read_(programs.banks().size()) {}

  // Must run at least once a period, on every CPU.
  void read_long_waits(const Snapshot& snapshot, Now now);
  std::vector<Stall> take_long_waits() { return std::exchange(long_waits_, {}); }
  // Adds what is known of the stall that began at `start_ns`. `last` is its CPU's latest flight.
  void describe(Stall& stall, std::uint64_t start_ns, const cw_flight& last, const Names& names);

  CulpritNames& names() { return names_; }

 private:
  void add_details(const cw_flight& flight, const Names& names, Stall& stall);
  void add_stack(const cw_flight& flight, Stall& stall);
  void add_long_wait(int cpu, const cw_flight& flight, const Snapshot& snapshot, Now now);

  const BpfPrograms& programs_;
  const SlotTable& slots_;
  CulpritNames names_;
  std::vector<std::uint32_t> read_;  // by CPU, the serial of the last flight that was read
  std::vector<Stall> long_waits_;
  Instant names_forgotten_at_;
};

}  // namespace cpuwarden
