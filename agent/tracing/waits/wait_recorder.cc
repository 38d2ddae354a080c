#include "agent/tracing/waits/wait_recorder.h"

#include "agent/node/derive/waits.h"

namespace cpuwarden {

// A name may come late, and a slot is handed on, so each reading checks the party once.
std::shared_ptr<const WaitParty> WaitRecorder::party_of(std::uint32_t slot,
                                                        const Snapshot& snapshot) {
  parties_.resize(std::max<std::size_t>(parties_.size(), slot + 1));
  KnownParty& known = parties_[slot];
  if (std::exchange(known.checked_at, read_at_) != read_at_ || !known.party) {
    WaitParty party{slots_.account_of(slot)};
    if (const std::string& uid = party.account.pod_uid; !uid.empty()) {
      party.pod = snapshot.names.pod(uid);
      party.workload = workload_of(snapshot, uid);
      party.is_pinned = snapshot.claims.pods.contains(uid) &&
                        snapshot.claims.entry(
                            uid, snapshot.names.container(party.account.container_id)) != nullptr;
    }
    if (!known.party || *known.party != party) {
      known.party = std::make_shared<const WaitParty>(std::move(party));
    }
  }
  return known.party;
}

std::map<std::uint32_t, WaitCauses> WaitRecorder::read(const std::vector<CpuMeter::Spent>& spent,
                                                       const Snapshot& snapshot, Instant now) {
  const Duration span = now - std::exchange(read_at_, now);
  std::map<std::uint32_t, ContainerWaits> by_slot;
  for (const CpuMeter::Spent& one : spent) {
    if (slots_.pod_of(one.slot) != 0) {
      by_slot[one.slot].ran += one.run;
    }
  }
  for (const WaitMeter::Lost& lost : meter_.read(now)) {
    if (slots_.pod_of(lost.victim) == 0) {
      continue;
    }
    ContainerWaits& waits = by_slot[lost.victim];
    waits.causes.at(std::to_underlying(lost.cause)) += lost.time;
    if (is_by_others(lost.cause) || lost.cause == WaitCause::kUnknown) {
      waits.culprits.push_back({lost.cause,
                                lost.culprit != 0 ? party_of(lost.culprit, snapshot) : nullptr,
                                lost.found_no_row, lost.time});
    }
  }
  auto reading = std::make_shared<WaitReading>(WaitReading{now, span});
  std::map<std::uint32_t, WaitCauses> causes;
  for (auto& [slot, waits] : by_slot) {
    causes[slot] = waits.causes;
    waits.victim = party_of(slot, snapshot);
    reading->containers.push_back(std::move(waits));
  }
  counter_.add(*reading, snapshot);
  for (ContainerWaits& waits : reading->containers) {
    waits.keep_largest(kCulpritsOfAReading);
    waits.culprits.shrink_to_fit();
  }
  std::erase_if(recent_, [&](const auto& old) { return now - old->end >= kWaitWindow; });
  recent_.push_back(reading);
  new_readings_.push_back(std::move(reading));
  return causes;
}

}  // namespace cpuwarden
