#include "agent/sources/koordinator/source.h"

#include <algorithm>
#include <ranges>

#include "agent/sources/common/store_reading.h"
#include "agent/sources/koordinator/annotations.h"

namespace cpuwarden {
namespace {

// While its DaemonSet replaces koordlet, the pods keep their CPUs.
constexpr Duration kLongestRollout = 10min;

// Any tenant can label a pod, so the namespace decides.
bool runs_koordlet(const PodState& state) {
  return std::ranges::any_of(std::views::values(state.objects.pods), [&](const Pod& pod) {
    return value_in(pod.labels, kKoordinatorAppLabel) == "koordlet" &&
           state.settings.koordlet_namespaces.contains(pod.name.ns);
  });
}

bool has_a_container_on(const CpuSet& cpus, const PodCgroup* pod) {
  return pod != nullptr && std::ranges::any_of(pod->containers, [&](const auto& entry) {
           return entry.second.cpus == cpus;
         });
}

// A node's settings, which no pod shows, can turn CPU burst on for every pod that is neither pinned
// nor batch.
KoordinatorPod decode_koordinator_pod(const Pod& pod, const Snapshot& snapshot) {
  const std::string qos = value_in(pod.labels, kKoordinatorClassLabel);
  const auto cpus = koordinator_cpus_of(pod);
  KoordinatorPod own{
      .cpus = cpus.value_or(CpuSet{}),
      .ignored_because = cpus ? "" : cpus.error().message,
      .is_batch = pod.is_best_effort(),
      .has_batch_quota = qos == "BE",
      .excludes_batch = qos == "LSE",
      .is_in_pool = pod.is_best_effort() || !qos.empty() ||
                    pod.annotations.contains(kKoordinatorCpusAnnotation),
      .may_burst = qos != "LSE" && qos != "LSR" && asks_for_quota_burst(pod).value_or(true)};
  const KoordinatorPod before = value_in(snapshot.koordinator_ledger, pod.uid);
  own.has_had_cpus =
      !own.cpus.empty() && ((before.has_had_cpus && before.cpus == own.cpus) ||
                            has_a_container_on(own.cpus, find_in(snapshot.cgroups, pod.uid)));
  return own;
}

// The annotation stays on a finished pod, whose CPUs the scheduler has freed.
Result<KoordinatorLedger> read_koordinator_pods(const Snapshot& snapshot) {
  if (snapshot.sources.failed(Source::kPods)) {
    return fail("its ledger is in the pods' annotations, and pods is in error");
  }
  KoordinatorLedger ledger;
  for (const auto& [uid, pod] : snapshot.objects.pods) {
    if (pod.phase != PodPhase::kFinished) {
      ledger[uid] = decode_koordinator_pod(pod, snapshot);
    }
  }
  return ledger;
}

void read_koordinator(const HostPaths& /*paths*/, Snapshot& snapshot) {
  if (runs_koordlet(snapshot)) {
    snapshot.koordlet_expected_until = snapshot.now.monotonic + kLongestRollout;
  }
  store_reading(
      snapshot.now.monotonic < snapshot.koordlet_expected_until
          ? read_koordinator_pods(snapshot)
          : std::unexpected(Error{"no koordlet runs here; see --koordinator.namespaces", ENOENT}),
      snapshot.koordinator_ledger, snapshot.sources[Source::kKoordinatorCpu]);
}

}  // namespace

// The annotations are captured with the pods.
SourceModule koordinator_cpu_source() {
  return {.source = Source::kKoordinatorCpu,
          .stage = Stage::kLedgers,
          .make_reader = stateless<read_koordinator>,
          .cpus_in_pod = [](const Pod& pod) { return koordinator_cpus_of(pod).value_or(CpuSet{}); },
          .advice = {
              .remedy = "See pods.",
              .exists_only = "with API access, and koordlet in one of --koordinator.namespaces"}};
}

}  // namespace cpuwarden
