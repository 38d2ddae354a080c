#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "agent/tracing/bpf_programs.h"
#include "agent/tracing/slot_table.h"

namespace cpuwarden {

// A slice that has not ended yet.
struct OpenSlice {
  cw_task task{};
  cw_account account{};
  Instant start;
};

// Turns the kernel's counters into time spent since the last reading. It adds each CPU's open
// slice, because a poller on a tickless core may not switch for minutes.
class CpuMeter {
 public:
  struct Spent {
    int cpu = 0;
    std::uint32_t slot = 0;
    Duration run{};
    Duration delay{};
  };

  // A meter must be made right after the scheduler program is attached.
  CpuMeter(const BpfPrograms& programs, const SlotTable& slots, Instant now);

  std::vector<Spent> read(Instant now);
  // As of the last reading. Empty if nothing says who is running.
  [[nodiscard]] const std::optional<OpenSlice>& open_slice(int cpu) const;

 private:
  struct Bank {
    std::uint32_t sequence = 0;
    std::uint64_t slice_start_ns = 0;
    std::uint64_t first_switch_ns = 0;
    cw_task running{};
  };

  struct Cpu {
    // By slot. A count never decreases, so exported counters don't either.
    std::vector<cw_counter> reported;
    std::optional<Instant> first_slice_reported;  // until the first switch has been seen
    std::optional<cw_task> first_task;
    std::optional<cw_task> confirmed;  // by the iterator, valid for `confirmed_sequence`
    std::uint32_t confirmed_sequence = 0;
    std::optional<OpenSlice> open;
  };

  [[nodiscard]] std::optional<Bank> read_bank(int cpu) const;
  [[nodiscard]] std::uint32_t sequence_of(int cpu) const;
  [[nodiscard]] std::optional<OpenSlice> slice_in(int cpu, const Bank& bank) const;
  void ask_who_runs(Instant now);
  void read_closed_slices(int cpu, std::vector<cw_counter>& totals) const;
  void read_first_slice(int cpu, const Bank& bank, Instant now, std::vector<Spent>& spent);
  void read_cpu(int cpu, Instant now, std::vector<Spent>& spent);
  [[nodiscard]] bool has_unconfirmed_slice(Instant now) const;

  const BpfPrograms& programs_;
  const SlotTable& slots_;
  std::vector<Cpu> cpus_;
  std::vector<cw_counter> totals_;  // scratch
  Instant started_;
  Instant last_asked_;
};

// The kernel programs' times are CLOCK_MONOTONIC, as is std::chrono::steady_clock.
inline Instant from_kernel_time(std::uint64_t nanoseconds) {
  return Instant(Duration(nanoseconds));
}

}  // namespace cpuwarden
