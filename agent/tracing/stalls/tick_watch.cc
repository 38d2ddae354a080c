#include "agent/tracing/stalls/tick_watch.h"

#include <array>
#include <bit>
#include <utility>

namespace cpuwarden {
namespace {

constexpr Duration kTickWindow = 10s;
constexpr double kLeastTicksASecond = 50;  // half of the slowest tick

// By the bits of the kernel's TICK_DEP_MASK.
constexpr auto kTickDependencies = std::to_array<std::string_view>(
    {"a POSIX CPU timer", "a perf event", "a second runnable thread or a CFS quota",
     "an unstable clock", "RCU", "an expedited RCU grace period"});

}  // namespace

void TickWatch::read(std::span<const cw_bank> banks, Instant now) {
  if (now - read_at_ < kTickWindow) {
    return;
  }
  const double seconds = to_seconds(now - std::exchange(read_at_, now));
  counts_.resize(banks.size());
  blockers_.clear();
  for (std::size_t cpu = 0; cpu < banks.size(); ++cpu) {
    const std::uint32_t count = __atomic_load_n(&banks[cpu].tick_kept, __ATOMIC_RELAXED);
    const std::size_t bit =
        std::countr_zero(__atomic_load_n(&banks[cpu].tick_kept_by, __ATOMIC_RELAXED));
    if (count - std::exchange(counts_[cpu], count) >= kLeastTicksASecond * seconds) {
      blockers_[static_cast<int>(cpu)] =
          bit < kTickDependencies.size() ? kTickDependencies.at(bit) : "the kernel";
    }
  }
}

}  // namespace cpuwarden
