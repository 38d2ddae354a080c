#include "agent/node/state/counter_trends.h"

#include <algorithm>

#include "agent/base/lookup.h"

namespace cpuwarden {

void CounterTrends::update(const std::map<std::string, std::uint64_t>& counters, Instant now) {
  std::erase_if(counters_, [&](const auto& entry) { return !counters.contains(entry.first); });
  for (const auto& [key, value] : counters) {
    Counter& counter =
        counters_.try_emplace(key, Counter{.value = value, .first_read_at = now}).first->second;
    if (value > counter.value) {
      counter.rising_until = now + kRecent;
    }
    counter.value = value;
    counter.compared = now > counter.first_read_at;
  }
}

bool CounterTrends::is_rising(const std::string& key, Instant now) const {
  return now < value_in(counters_, key).rising_until;
}

bool CounterTrends::needs_second_reading() const {
  return std::ranges::any_of(counters_, [](const auto& entry) {
    return entry.second.value > 0 && !entry.second.compared;
  });
}

std::string throttling_key(const std::string& cgroup_path) { return "throttled " + cgroup_path; }

std::string interrupt_key(int cpu, const std::string& device) {
  return fmt::format("irq {} {}", cpu, device);
}

}  // namespace cpuwarden
