#include "agent/tracing/intruder_log.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "agent/node/state/stall.h"

namespace cpuwarden {
namespace {

std::uint32_t period_of(Instant time) {
  const auto nanoseconds = std::max<std::int64_t>(0, time.time_since_epoch().count());
  return static_cast<std::uint64_t>(nanoseconds) >> CW_PERIOD_SHIFT;
}

Instant end_of(std::uint32_t period) {
  return from_kernel_time((std::uint64_t{period} + 1) << CW_PERIOD_SHIFT);
}

}  // namespace

void IntruderLog::watch(int cpu, std::uint32_t owner, Instant now) {
  if (cpu >= std::ssize(programs_.banks()) || programs_.banks()[cpu].owner == owner) {
    return;
  }
  cw_bank& bank = programs_.banks()[cpu];
  __atomic_store_n(&bank.watched_since_ns, now.time_since_epoch().count(), __ATOMIC_RELAXED);
  __atomic_store_n(&bank.owner, owner, __ATOMIC_RELEASE);
  watched_.erase(cpu);
  if (owner != 0) {
    watched_.try_emplace(cpu);
  }
}

Intrusion IntruderLog::identify(int cpu, std::uint32_t slot, const __u64* comm) const {
  const auto* name = reinterpret_cast<const char*>(comm);
  return {.cpu = cpu,
          .by = slots_.user_of(slot),
          .account = slots_.account_of(slot),
          .process = {name, strnlen(name, sizeof(cw_task::comm))}};
}

void IntruderLog::read(Instant now) {
  for (auto& [cpu, rows] : watched_) {
    const cw_bank& bank = programs_.banks()[cpu];
    const std::uint32_t oldest = std::max(period_of(from_kernel_time(bank.watched_since_ns)),
                                          period_of(now - kIntrusionWindow) + 1);
    rows.erase(rows.begin(), rows.lower_bound({oldest, 0}));
    for (const auto& table : bank.intruders) {
      for (int index = 0; index < CW_INTRUDER_ROWS; ++index) {
        // The row is read without a lock. If it is torn now, it is whole at the next reading, long
        // before any grace ends.
        const cw_intruder row = table[index];
        if (row.period < oldest || row.stays == 0) {
          continue;
        }
        Intrusion& known = rows[{row.period, index}];
        if (known.stays != row.stays || known.total != Duration(row.total_ns)) {
          known = identify(cpu, row.slot, row.comm);
          known.process += index >= CW_NAMED_INTRUDERS ? kAndOthers : "";
          known.stays = row.stays;
          known.total = Duration(row.total_ns);
          known.longest = Duration(row.longest_ns);
          known.last_seen = std::min(now, end_of(row.period));
        }
      }
    }
  }
}

std::vector<Intrusion> IntruderLog::recent(Instant now) const {
  std::map<std::tuple<int, Account, std::string>, Intrusion> merged;
  const auto add = [&](const Intrusion& one) {
    const auto [entry, is_new] = merged.try_emplace({one.cpu, one.account, one.process}, one);
    if (!is_new) {
      entry->second.stays += one.stays;
      entry->second.total += one.total;
      entry->second.longest = std::max(entry->second.longest, one.longest);
      entry->second.last_seen = std::max(entry->second.last_seen, one.last_seen);
    }
  };
  for (const auto& [cpu, rows] : watched_) {
    for (const auto& [place, intrusion] : rows) {
      add(intrusion);
    }
    // The tables get a row only when a slice ends, so an intruder that is still running is added
    // here.
    const cw_bank& bank = programs_.banks()[cpu];
    const auto& open = meter_.open_slice(cpu);
    if (open && open->account.slot != CW_SLOT_IDLE && open->account.pod != bank.owner) {
      Intrusion staying = identify(cpu, open->account.slot, open->task.comm);
      staying.stays = 1;
      staying.longest = now - std::max(open->start, from_kernel_time(bank.watched_since_ns));
      staying.total = std::min(staying.longest, kIntrusionWindow);
      staying.last_seen = now;
      add(staying);
    }
  }
  std::vector<Intrusion> intrusions;
  intrusions.reserve(merged.size());
  for (auto& [key, intrusion] : merged) {
    intrusions.push_back(std::move(intrusion));
  }
  return intrusions;
}

}  // namespace cpuwarden
