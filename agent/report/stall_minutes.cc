#include "agent/report/stall_minutes.h"

#include <algorithm>

namespace cpuwarden {

const StallMinute::Cpu* StallMinute::find(int cpu) const {
  const auto found = std::ranges::lower_bound(cpus, cpu, {}, &Cpu::cpu);
  return found != cpus.end() && found->cpu == cpu ? &*found : nullptr;
}

void StallMinutes::add(const std::vector<StallReading>& readings, Instant now) {
  if (readings.empty()) {
    return;
  }
  StallMinute minute{.start = std::chrono::floor<std::chrono::minutes>(now)};
  if (!minutes_.empty() && minutes_.back()->start == minute.start) {
    minute = *minutes_.back();
    minutes_.pop_back();
  }
  for (const StallReading& reading : readings) {
    auto entry = std::ranges::lower_bound(minute.cpus, reading.cpu, {}, &StallMinute::Cpu::cpu);
    if (entry == minute.cpus.end() || entry->cpu != reading.cpu) {
      entry = minute.cpus.insert(entry, {.cpu = reading.cpu});
    }
    entry->stalled += reading.total();
    for (const Stall& stall : reading.stalls) {
      entry->longest = std::max(entry->longest, stall.length);
    }
  }
  std::erase_if(minutes_,
                [&](const auto& old) { return minute.start - old->start >= kKept * 1min; });
  minutes_.push_back(std::make_shared<const StallMinute>(std::move(minute)));
}

std::vector<const StallMinute*> StallMinutes::up_to(Instant now) const {
  std::vector<const StallMinute*> hour(kKept);
  for (const auto& minute : minutes_) {
    if (const auto age = (now - minute->start) / 1min; age >= 0 && age < kKept) {
      hour.at(kKept - 1 - age) = minute.get();
    }
  }
  return hour;
}

}  // namespace cpuwarden
