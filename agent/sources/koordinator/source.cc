#include "agent/sources/koordinator/source.h"

#include <algorithm>
#include <ranges>

#include "agent/sources/common/store_reading.h"
#include "agent/sources/koordinator/annotations.h"

namespace cpuwarden {
namespace {

bool is_koordlet(const Pod& pod) {
  return value_in(pod.labels, kKoordinatorAppLabel) == "koordlet";
}

bool shows_koordinator(const Pod& pod) {
  return is_koordlet(pod) || pod.labels.contains(kKoordinatorClassLabel) ||
         pod.annotations.contains(kKoordinatorCpusAnnotation) ||
         pod.annotations.contains(kKoordinatorBurstAnnotation);
}

bool is_best_effort(const Pod& pod) {
  const Resources requests = pod.scheduled_requests();
  return value_in(requests, "cpu").is_zero() && value_in(requests, "memory").is_zero();
}

// A node's settings, which no pod shows, can turn CPU burst on for every pod that is neither pinned
// nor batch.
Result<KoordinatorPod> decode_koordinator_pod(const Pod& pod, bool has_koordlet) {
  const std::string qos = value_in(pod.labels, kKoordinatorClassLabel);
  const bool asks_for_pinning = qos == "LSE" || qos == "LSR";
  const auto cpus = koordinator_cpus_of(pod);
  // Any pod can carry the annotation, and only one that Koordinator pins may stop the checks of
  // all.
  if (!cpus && asks_for_pinning) {
    return fail("pod {}: {}: {}; delete the pod, or upgrade cpuwarden", pod.name.str(),
                kKoordinatorCpusAnnotation, cpus.error().message);
  }
  const bool is_batch = qos == "BE" || (qos.empty() && is_best_effort(pod));
  return KoordinatorPod{.cpus = cpus ? std::optional(*cpus) : std::nullopt,
                        .is_batch = is_batch,
                        .excludes_batch = qos == "LSE",
                        .is_in_pool = is_batch || !qos.empty() ||
                                      pod.annotations.contains(kKoordinatorCpusAnnotation),
                        .may_burst = !asks_for_pinning && asks_for_quota_burst(pod).value_or(
                                                              has_koordlet || qos == "LS")};
}

// The annotation stays on a finished pod, whose CPUs the scheduler has freed.
Result<KoordinatorLedger> read_koordinator_pods(const PodState& state) {
  const auto pods = std::views::values(state.objects.pods);
  if (std::ranges::none_of(pods, shows_koordinator)) {
    return std::unexpected(Error{"no pod here shows a sign of Koordinator", ENOENT});
  }
  if (state.sources.failed(Source::kPods)) {
    return fail("its ledger is in the pods' annotations, and pods is in error");
  }
  const bool has_koordlet = std::ranges::any_of(pods, is_koordlet);
  KoordinatorLedger ledger;
  for (const Pod& pod : pods) {
    if (pod.phase == PodPhase::kFinished) {
      continue;
    }
    const auto own = decode_koordinator_pod(pod, has_koordlet);
    if (!own) {
      return propagate(own);
    }
    ledger[pod.uid] = *own;
  }
  return ledger;
}

void read_koordinator(const HostPaths& /*paths*/, Snapshot& snapshot) {
  store_reading(read_koordinator_pods(snapshot), snapshot.koordinator_ledger,
                snapshot.sources[Source::kKoordinatorCpu]);
}

}  // namespace

// What it reads is captured with the pods.
SourceModule koordinator_cpu_source() {
  return {.source = Source::kKoordinatorCpu,
          .stage = Stage::kLedgers,
          .make_reader = stateless<read_koordinator>,
          .reads_each_pod = true,
          .advice = {.remedy = "See pods, or the pod that is named.",
                     .exists_only = "with Koordinator and API access"}};
}

}  // namespace cpuwarden
