#include "agent/node/derive/lifetimes.h"

#include <algorithm>
#include <utility>

#include "agent/base/lookup.h"
#include "agent/findings/finding.h"
#include "agent/node/derive/liveness.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {
namespace {

constexpr Duration kRememberGonePods = 2min;
// The kubelet may count a pod as active for a little longer than we do.
constexpr Duration kKubeletLag = 30s;

// An entry is at least as old as the last write of a file that lists it.
std::optional<Duration> least_age_in_ledgers(const std::string& uid, const Snapshot& snapshot) {
  std::optional<Duration> age;
  if (const PodClaims* claims = find_in(snapshot.claims.pods, uid)) {
    age = claims->age;
  }
  if (snapshot.memory_ledger.pods.contains(uid)) {
    age = std::max(age.value_or(Duration{}), snapshot.memory_ledger.age);
  }
  return age;
}

void note_ledgers(Snapshot& snapshot) {
  Lifetimes& lifetimes = snapshot.lifetimes;
  for (const auto& [uid, held] : snapshot.claims.pods) {
    for (const int cpu : held.all()) {
      lifetimes.last_owner[cpu] = uid;
    }
  }
  for (auto& [uid, pod] : lifetimes.pods) {
    const auto age = least_age_in_ledgers(uid, snapshot);
    // Memory entries are removed late, so new CPUs mean a new admission even for a pod that is
    // already listed.
    const bool has_cpus = snapshot.claims.pods.contains(uid);
    const bool got_cpus = !std::exchange(pod.has_cpu_claim, has_cpus) && has_cpus;
    pod.ever_had_cpu_claim = pod.ever_had_cpu_claim || has_cpus;
    if (!age) {
      pod.listed_at.reset();
      continue;
    }
    if (!pod.listed_at && !lifetimes.has_read_ledger) {
      pod.listed_before_start = true;
      pod.listed_at = snapshot.now.monotonic - *age;
    } else if (!pod.listed_at || (got_cpus && lifetimes.has_read_ledger)) {
      pod.listed_before_start = false;
      pod.listed_at = snapshot.now.monotonic;
      pod.gone_at.reset();  // a static pod comes back under its old UID
    }
  }
  lifetimes.has_read_ledger = lifetimes.has_read_ledger || snapshot.claims.is_current;
}

// The memory manager removes dead pods just before it admits a new one.
void note_admissions(Snapshot& snapshot) {
  const Instant now = snapshot.now.monotonic;
  bool admitted = false;
  for (auto& [uid, pod] : snapshot.lifetimes.pods) {
    const bool listed = snapshot.memory_ledger.pods.contains(uid);
    admitted = (!std::exchange(pod.in_memory_ledger, listed) && listed) || admitted;
    const bool is_dead = listed && liveness_of(snapshot, uid) == Liveness::kDead;
    pod.dead_since = is_dead ? std::optional(pod.dead_since.value_or(now)) : std::nullopt;
  }
  for (auto& [uid, pod] : snapshot.lifetimes.pods) {
    const bool long_dead = pod.dead_since && now - *pod.dead_since > kKubeletLag;
    pod.outlived_admission = pod.dead_since && (pod.outlived_admission || (admitted && long_dead));
  }
}

void note_cgroup(const std::string& uid, const Snapshot& snapshot, PodLifetime& pod) {
  const Instant now = snapshot.now.monotonic;
  if (!snapshot.sources.ok(Source::kCgroups)) {
    // While the tree is unreadable, a cgroup that goes away does not count as seen to go.
    pod.had_cgroup = false;
    pod.missing_since.reset();
    return;
  }
  const bool has_cgroup = snapshot.cgroups.contains(uid);
  if (has_cgroup) {
    pod.missing_since.reset();
    pod.gone_at.reset();
  } else {
    pod.missing_since = pod.missing_since.value_or(now);
    if (pod.had_cgroup) {
      pod.gone_at = now;
    }
  }
  pod.had_cgroup = has_cgroup;
}

}  // namespace

void record_pods(Snapshot& snapshot) {
  auto& pods = snapshot.lifetimes.pods;
  for (const auto& [uid, held] : snapshot.claims.pods) {
    pods.try_emplace(uid);
  }
  for (const auto& [uid, held] : snapshot.memory_ledger.pods) {
    pods.try_emplace(uid);
  }
  note_ledgers(snapshot);
  for (auto& [uid, pod] : pods) {
    note_cgroup(uid, snapshot, pod);
    pod.was_in_api = pod.was_in_api || pod_spec(snapshot, uid) != nullptr;
  }
  note_admissions(snapshot);
  std::erase_if(pods, [&](const auto& entry) {
    const PodLifetime& pod = entry.second;
    const bool just_went = pod.gone_at && snapshot.now.monotonic - *pod.gone_at < kRememberGonePods;
    return !pod.listed_at && !pod.had_cgroup && !just_went;
  });
}

void record_reversals(Snapshot& snapshot) {
  const Instant now = snapshot.now.monotonic;
  for (auto& [cpu, past] : snapshot.epp_history) {
    if (past.contested_until && now >= *past.contested_until) {
      past.contested_until.reset();
    }
    std::erase_if(past.reversals,
                  [&](Instant at) { return now - at > EppHistory::kReversalWindow; });

    const CpuFreq* actual = find_in(snapshot.cpufreq, cpu);
    const WantedEpp* wanted = find_in(snapshot.wanted_epp, cpu);
    if (actual == nullptr) {
      continue;
    }
    if (past.refusal && wanted != nullptr && wanted->value == actual->epp) {
      past.refusal.reset();
    }
    if (past.written.empty() || actual->epp == past.written) {
      continue;
    }
    if (wanted != nullptr && wanted->value == past.written) {
      past.reversals.push_back(now);
    }
    past.written.clear();
    if (past.reversals.size() >= EppHistory::kMostReversals) {
      past.contested_until = now + EppHistory::kPauseWhenContested;
      past.reversals.clear();
    }
  }
}

void restore_lifetime(const Finding& finding, Now now, Snapshot& snapshot) {
  if ((finding.kind == Kind::kCoreLeaked || finding.kind == Kind::kMemoryLeaked) &&
      !finding.pod_uid.empty()) {
    PodLifetime& pod = snapshot.lifetimes.pods[finding.pod_uid];
    pod.gone_at = now.monotonic;
    pod.outlived_admission = pod.outlived_admission || (finding.kind == Kind::kMemoryLeaked &&
                                                        finding.severity != Severity::kInfo);
    if (!finding.pod.empty()) {
      snapshot.names.pods[finding.pod_uid] = {.ns = finding.ns, .name = finding.pod};
    }
  }
  if (finding.kind == Kind::kCorrectionContested) {
    snapshot.contests[{finding.resource, finding.object}] = {
        .until = now.monotonic + EppHistory::kPauseWhenContested - (now.wall - finding.since),
        .pod_uid = finding.pod_uid,
        .writer = finding.writer,
        .message = finding.message};
  }
  if (finding.kind == Kind::kEppContested) {
    for (const int cpu : finding.cpus) {
      snapshot.epp_history[cpu].contested_until =
          now.monotonic + EppHistory::kPauseWhenContested - (now.wall - finding.since);
    }
  }
}

}  // namespace cpuwarden
