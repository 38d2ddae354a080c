#include "agent/history/open_minute.h"

#include "agent/base/lookup.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kCulpritsOfARecord = 6;
constexpr std::size_t kMostOpenFindings = 32;
constexpr Duration kWorthARecord = 1ms;
// On a crowded CPU the seventh culprit may still have a tenth of the wait.
constexpr std::size_t kCulpritsOfFreshWaits = 20;

void round_off(Duration& time) {
  Duration::rep step = 1;
  while (time.count() / step >= 10'000) {
    step *= 10;
  }
  time = Duration((time.count() + (step / 2)) / step * step);
}

bool offer(Stall stall, Longest& longest) {
  round_off(stall.length);
  return longest.offer(stall.pod, stall.range(), [&] {
    for (StallPart& part : stall.parts) {
      round_off(part.length);
    }
    return to_wire(stall).str();
  });
}

void add_waits(PodWaits waits, std::size_t most_culprits, Blocks& blocks) {
  waits.keep_largest(most_culprits);
  std::erase_if(waits.culprits,
                [&](const Blame& blame) { return blame.time < waits.waited() / 500; });
  for (Blame& blame : waits.culprits) {
    round_off(blame.time);
  }
  std::ranges::for_each(waits.causes, round_off);
  round_off(waits.ran);
  round_off(waits.recorded);
  blocks.add(kWaitsRecord, waits.range, to_wire(waits).str());
}

}  // namespace

void add_record(PodStalls stalls, Blocks& blocks) {
  keep_largest(kCulpritsOfARecord, stalls.culprits);
  for (CulpritTime& time : stalls.culprits) {
    round_off(time.total);
    if (time.on_busiest_cpu) {
      round_off(*time.on_busiest_cpu);
    }
  }
  for (Duration* time : {&stalls.recorded, &stalls.stalled, &stalls.stolen, &stalls.queued}) {
    round_off(*time);
  }
  blocks.add(kTotalsRecord, stalls.range, to_wire(stalls).str());
}

void add_record(PodWaits waits, Blocks& blocks) {
  add_waits(std::move(waits), kCulpritsOfARecord, blocks);
}

void add_record(ContainerDemand demand, Blocks& blocks) {
  for (Duration* time :
       {&demand.observed, &demand.ran, &demand.throttled, &demand.overdue,
        &demand.waited_for_others, &demand.caused_over_request, &demand.idle_pinned}) {
    round_off(*time);
  }
  blocks.add(kDemandRecord, demand.range, to_wire(demand).str());
}

void add_record(const OpenFinding& finding, Blocks& blocks) {
  blocks.add(kFindingRecord, finding.range, to_wire(finding).str());
}

bool OpenMinute::add(const StallReading& reading, TimeRange range) {
  by_cpu_[{reading.pod, reading.cpu}] += {.range = range,
                                          .pod = reading.pod,
                                          .cpus = {reading.cpu},
                                          .recorded = reading.span,
                                          .stalled = reading.total(),
                                          .dropped = reading.dropped,
                                          .culprits = reading.culprits,
                                          .pod_uid = reading.pod_uid,
                                          .budget = reading.budget};
  return std::ranges::count_if(reading.stalls,
                               [&](const Stall& stall) { return offer(stall, stalls_); }) > 0;
}

void OpenMinute::add(const WaitReading& reading, TimeRange range) {
  waits_range_ |= range;
  waits_recorded_ += reading.span;
  add_by_pod(reading, waits_);
  add_queued(reading, queued_);
}

void OpenMinute::add_long_wait(const Stall& wait) { offer(wait, long_waits_); }

void OpenMinute::add_steal(const PodName& pod, Duration time) { stolen_[pod] += time; }

void OpenMinute::add(const OpenFinding& finding) {
  if (findings_.size() < kMostOpenFindings || findings_.contains(finding.id)) {
    findings_[finding.id] += finding;
  }
}

void OpenMinute::add_to(Blocks& blocks, std::string_view types) const {
  const auto wants = [&](char type) { return types.empty() || types.contains(type); };
  if (wants(kStallRecord)) {
    add_stalls_to(blocks);
  }
  if (wants(kLongWaitRecord)) {
    long_waits_.add_to(kLongWaitRecord, blocks);
  }
  std::map<PodName, PodStalls> pods;
  for (const auto& [key, totals] : by_cpu_) {
    pods[key.first] += totals;
  }
  for (auto& [name, totals] : pods) {
    totals.dropped += value_in(stalls_.dropped(), name);
    totals.queued = value_in(queued_, name);
    totals.stolen = value_in(stolen_, name);
    if (wants(kTotalsRecord)) {
      add_record(std::move(totals), blocks);
    }
  }
  for (const auto& [name, own] : waits_) {
    if (wants(kWaitsRecord) && own.ran + own.waited() >= kWorthARecord) {
      add_waits(PodWaits{own, waits_range_, waits_recorded_, name, own.workload},
                kCulpritsOfFreshWaits, blocks);
    }
  }
  for (const auto& [id, finding] : findings_) {
    add_record(finding, blocks);
  }
}

std::uint64_t OpenMinute::dropped_stalls() const {
  std::uint64_t sum = 0;
  for (const auto& [pod, count] : stalls_.dropped()) {
    sum += count;
  }
  return sum;
}

}  // namespace cpuwarden
