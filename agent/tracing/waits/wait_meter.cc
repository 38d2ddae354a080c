#include "agent/tracing/waits/wait_meter.h"

#include <algorithm>
#include <tuple>

#include "agent/tracing/cpu_meter.h"

namespace cpuwarden {

static_assert(kWaitCauseNames.size() == CW_WAIT_CAUSES &&
              static_cast<WaitCause>(CW_WAIT_UNKNOWN) == WaitCause::kUnknown);

void WaitMeter::catch_up(Instant now) const {
  const auto threads = programs_.threads();
  for (std::size_t place = 0; place < threads.size(); ++place) {
    const cw_thread& thread = threads[place];
    const std::uint64_t since = __atomic_load_n(&thread.waits_since, __ATOMIC_RELAXED);
    const std::size_t cpu = since == 0 ? programs_.banks().size() : thread.cpu;
    if (cpu >= programs_.banks().size()) {
      continue;
    }
    const cw_bank& bank = programs_.banks()[cpu];
    // The owner of an exclusive CPU is never interrupted.
    const bool has_owner_on_it =
        bank.running_pod != 0 &&
        (bank.running_pod == bank.owner || bank.running_pod == bank.recorder.watch.owner);
    if (!has_owner_on_it &&
        now - from_kernel_time(since - bank.clock_mark + bank.monotonic_mark) >= kLongWait) {
      programs_.catch_up(static_cast<int>(cpu), place);
    }
  }
}

void WaitMeter::add_unnamed(std::vector<Lost>& lost) {
  unnamed_.resize(slots_.extent());
  for (std::uint32_t slot = 0; slot < unnamed_.size(); ++slot) {
    for (std::size_t cause = 0; cause < CW_WAIT_CAUSES; ++cause) {
      const Duration total(
          __atomic_load_n(&programs_.victims()[slot].unnamed_ns[cause], __ATOMIC_RELAXED));
      if (const Duration growth = total - std::exchange(unnamed_[slot].at(cause), total);
          growth > 0s) {
        lost.push_back({slot, static_cast<WaitCause>(cause), 0, true, growth});
      }
    }
  }
}

std::vector<WaitMeter::Lost> WaitMeter::read(Instant now) {
  catch_up(now);
  std::vector<Lost> lost;
  for (const std::span<cw_wait_row> table : programs_.swap_wait_tables()) {
    for (cw_wait_row& row : table) {
      if (__atomic_load_n(&row.key, __ATOMIC_RELAXED) == 0) {
        continue;
      }
      const std::uint64_t key = __atomic_exchange_n(&row.key, 0, __ATOMIC_RELAXED);
      const auto victim = static_cast<std::uint32_t>(key >> 16U);
      const auto slot = static_cast<std::uint32_t>(key & 0xffffU);
      const std::uint32_t pod = slots_.pod_of(slot);
      const auto cause = static_cast<WaitCause>(cw_cause_of_wait(slot, pod, slots_.pod_of(victim)));
      const std::uint32_t unit = cause == WaitCause::kHost && slot != CW_SLOT_HOST ? slot : 0;
      lost.push_back({victim, cause, cause == WaitCause::kPod ? pod : unit, false,
                      Duration(__atomic_exchange_n(&row.ns, 0, __ATOMIC_RELAXED))});
    }
  }
  add_unnamed(lost);
  const auto key_of = [](const Lost& one) {
    return std::tuple(one.victim, one.cause, one.culprit, one.found_no_row);
  };
  std::ranges::sort(lost, {}, key_of);
  std::vector<Lost> merged;
  for (const Lost& one : lost) {
    if (!merged.empty() && key_of(merged.back()) == key_of(one)) {
      merged.back().time += one.time;
    } else {
      merged.push_back(one);
    }
  }
  return merged;
}

}  // namespace cpuwarden
