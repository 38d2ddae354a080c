#include "agent/tracing/waits/demand_recorder.h"

#include <algorithm>

#include "agent/node/derive/waits.h"

namespace cpuwarden {
namespace {

// A thread that lags may still book to the last periods.
constexpr std::uint64_t kOpenPeriods = (CW_MOST_LAG / CW_GRAINS_IN_A_PERIOD) + 2;

std::uint64_t grain_at(Instant time) {
  return static_cast<std::uint64_t>(time.time_since_epoch().count()) >> CW_GRAIN_SHIFT;
}

std::uint64_t first_open_period(Instant now) {
  return std::max(grain_at(now) / CW_GRAINS_IN_A_PERIOD, kOpenPeriods) - kOpenPeriods;
}

void name_container(const Account& account, const Snapshot& snapshot, ContainerUse& use) {
  use.pod = snapshot.names.pod(account.pod_uid);
  use.workload = workload_of(snapshot, account.pod_uid);
  const CpuSet* exclusive = snapshot.claims.entry(account.pod_uid, use.container);
  use.exclusive_cpus = exclusive != nullptr ? exclusive->size() : 0;
  use.idle_pinned = std::max<Duration>((use.exclusive_cpus * use.observed) - use.ran, 0s);
  const Pod* pod = find_in(snapshot.objects.pods, account.pod_uid);
  if (const Container* spec = pod != nullptr ? pod->container(use.container) : nullptr) {
    use.spec = {pod->workload_kind, value_in(spec->requests, "cpu"), value_in(spec->limits, "cpu"),
                pod->guaranteed};
  }
}

}  // namespace

DemandRecorder::DemandRecorder(const BpfPrograms& programs, const SlotTable& slots, Instant now)
    : programs_(programs),
      slots_(slots),
      first_unread_(first_open_period(now)),
      first_open_(first_unread_) {
  programs_.close_periods_before(first_open_);
}

void DemandRecorder::close_periods(Instant now) {
  first_unread_ = first_open_;
  first_open_ = std::max(first_open_, first_open_period(now));
  has_overrun_ = first_open_ + kOpenPeriods - first_unread_ >= CW_DEMAND_PERIODS;
  programs_.close_periods_before(first_open_);
}

// A poller may not leave its CPU for minutes.
void DemandRecorder::add_open_slices(const CpuMeter& meter) const {
  for (int cpu = 0; cpu < std::ssize(programs_.banks()); ++cpu) {
    const std::optional<OpenSlice>& open = meter.open_slice(cpu);
    for (std::uint64_t period = first_unread_;
         open && open->account.pod != 0 && period < first_open_; ++period) {
      const std::uint64_t end = (period + 1) * CW_GRAINS_IN_A_PERIOD;
      programs_.demands()[open->account.slot].grains[period % CW_DEMAND_PERIODS] +=
          std::min<std::uint64_t>(end - std::min(end, grain_at(open->start)),
                                  CW_GRAINS_IN_A_PERIOD);
    }
  }
}

// An agent that was held up for longer than the table holds can't tell its periods apart.
ThrottlingCurve DemandRecorder::replay(std::uint32_t slot) {
  const std::span grains(programs_.demands()[slot].grains);
  if (has_overrun_) {
    std::ranges::fill(grains, 0);
    return {};
  }
  wanted_.clear();
  for (std::uint64_t period = first_unread_; period < first_open_; ++period) {
    const std::int64_t used = std::exchange(grains[period % CW_DEMAND_PERIODS], 0);
    wanted_.push_back(used * 1000 / CW_GRAINS_IN_A_PERIOD);
  }
  return by_slot_[slot].replay.add(wanted_);
}

void DemandRecorder::read_quota(std::uint32_t slot, ContainerUse& use) {
  cw_demand& shared = programs_.demands()[slot];
  const std::uint64_t period = __atomic_load_n(&shared.period_ns, __ATOMIC_ACQUIRE);
  if (period == 0) {
    return;
  }
  use.limit = Quantity::from_millis(static_cast<std::int64_t>(shared.quota_ns * 1000 / period));
  use.has_unusual_period = !use.limit.is_zero() && Duration(period) != 100ms;
  use.overdue =
      Duration(__atomic_exchange_n(&shared.overdue_grains, 0, __ATOMIC_RELAXED) << CW_GRAIN_SHIFT);
  const cw_throttling latest = shared.latest;
  const cw_throttling before = std::exchange(by_slot_[slot].counted, latest).value_or(shared.first);
  if (latest.periods >= before.periods && latest.throttled >= before.throttled) {
    use.periods = latest.periods - before.periods;
    use.throttled_periods = latest.throttled - before.throttled;
  }
}

void DemandRecorder::read(const CpuMeter& meter, const WaitReading& waits,
                          const WaitCounter& counter, const Snapshot& snapshot, WallTime now) {
  if (!has_overrun_) {
    add_open_slices(meter);
  }
  std::map<std::string_view, const ContainerWaits*> by_id;
  std::map<std::string_view, Duration> ran_by_pod;
  for (const ContainerWaits& one : waits.containers) {
    by_id[one.victim->account.container_id] = &one;
    ran_by_pod[one.victim->account.pod_uid] += one.ran;
  }
  for (std::uint32_t slot = CW_SLOT_FIRST_FREE; slot < slots_.extent(); ++slot) {
    const Account& account = slots_.account_of(slot);
    if (account.container_id.empty()) {
      continue;
    }
    const Duration observed = slots_.time_in_use(slot, waits.end - waits.span, waits.end);
    ContainerDemand demand{{.range = {now - observed, now}, .observed = observed}, replay(slot)};
    read_quota(slot, demand);
    if (const ContainerWaits* own = value_in(by_id, account.container_id)) {
      demand.ran = own->ran;
      demand.throttled = own->causes.at(std::to_underlying(WaitCause::kOwnLimit));
      demand.waited_for_others = own->waited_for_others();
      // A wait is blamed on a whole pod, whose containers share that by their use.
      demand.caused_over_request = std::chrono::round<Duration>(
          value_in(counter.caused_over_request(), account.pod_uid) * to_seconds(own->ran) /
          to_seconds(std::max(ran_by_pod[account.pod_uid], Duration(1))));
    }
    ContainerDemand& held = by_slot_[slot].unnamed += demand;
    held.container = snapshot.names.container(account.container_id);
    if (!held.container.empty() && (held.observed > 0s || held.curve.unthrottled_periods > 0)) {
      name_container(account, snapshot, held);
      if (programs_.demands()[slot].period_ns == 0 && held.spec && held.exclusive_cpus == 0) {
        held.limit = held.spec->limit;  // it has not run since the agent started
      }
      readings_.push_back(std::exchange(held, {}));
    }
  }
}

void DemandRecorder::forget(std::uint32_t slot) {
  programs_.demands()[slot] = {};
  by_slot_.erase(slot);
}

}  // namespace cpuwarden
