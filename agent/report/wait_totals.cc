#include "agent/report/wait_totals.h"

#include <cmath>

#include "agent/node/derive/waits.h"

namespace cpuwarden {
namespace {

constexpr Duration kUseDecays = 10s;

PodName series_of(const Blame& blame) {
  if (!blame.party) {
    return {.name = std::string(name_of(blame.cause))};
  }
  return {blame.party->pod.ns,
          blame.cause == WaitCause::kPod ? blame.party->workload : blame.party->account.unit};
}

}  // namespace

WaitCounter::KnownPod& WaitCounter::known(const WaitParty& party) {
  KnownPod& pod = pods_[party.account.pod_uid];
  pod.name = party.pod;
  pod.workload = {party.pod.ns, party.workload};
  return pod;
}

void WaitCounter::add(const WaitReading& reading, const PodState& state) {
  std::map<const WaitParty*, Duration> caused;
  for (const ContainerWaits& waits : reading.containers) {
    KnownPod& victim = known(*waits.victim);
    victim.ran += to_seconds(waits.ran);
    for (const Blame& blame : waits.culprits) {
      totals_.found_no_row += blame.found_no_row ? blame.time : 0s;
      if (blame.cause == WaitCause::kPod && blame.party) {
        caused[blame.party.get()] += blame.time;
      }
    }
    if (!waits.culprits.empty() && state.names.pods.contains(waits.victim->account.pod_uid)) {
      book_suffered(victim, waits, reading);
    }
  }
  for (const auto& [party, time] : caused) {
    known(*party).caused += time;
  }
  book_caused(reading, state);
}

void WaitCounter::book_suffered(KnownPod& victim, const ContainerWaits& waits,
                                const WaitReading& reading) {
  WaitTotals::OfPod& totals = totals_.pods[victim.name];
  std::map<PodName, Duration> by_series;
  for (const Blame& blame : waits.culprits) {
    if (is_by_others(blame.cause)) {
      (blame.found_no_row ? totals.others : by_series[series_of(blame)]) += blame.time;
    }
  }
  for (const auto& [culprit, time] : by_series) {
    totals.others += victim.series.add(culprit, time, reading.end, totals.culprits) ? 0s : time;
  }
}

// Also drops the series of the pods and workloads that have gone.
void WaitCounter::book_caused(const WaitReading& reading, const PodState& state) {
  const double decay = std::exp(-to_seconds(reading.span) / to_seconds(kUseDecays));
  caused_over_request_.clear();
  for (auto& [uid, pod] : pods_) {
    pod.seen += to_seconds(reading.span);
    // Without a name a pod would be a workload of its own.
    if (const Duration time = std::exchange(pod.caused, 0s); time > 0s && !pod.name.ns.empty()) {
      const auto is_over = cpu_request_of(state, uid).transform([&](double request) {
        return pod.ran > request * pod.seen;
      });
      totals_.workloads[pod.workload][is_over] += time;
      caused_over_request_[uid] = is_over.value_or(false) ? time : 0s;
    }
    workloads_seen_[pod.workload] = reading.end;
    pod.ran *= decay;
    pod.seen *= decay;
  }
  std::erase_if(pods_, [&](const auto& pod) {
    const bool is_gone = !state.cgroups.contains(pod.first);
    if (is_gone) {
      totals_.pods.erase(pod.second.name);
    }
    return is_gone;
  });
  std::erase_if(workloads_seen_, [&](const auto& workload) {
    const bool is_gone = reading.end - workload.second > kKeepWorkloads;
    if (is_gone) {
      totals_.workloads.erase(workload.first);
    }
    return is_gone;
  });
}

}  // namespace cpuwarden
