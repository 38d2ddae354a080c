#include "agent/node/derive/cpu_weight.h"

#include <algorithm>
#include <cmath>

#include "agent/base/lookup.h"
#include "agent/node/derive/cpu_quota.h"

namespace cpuwarden {
namespace {

constexpr std::int64_t kLeastShares = 2;
constexpr std::int64_t kMostShares = 262'144;
constexpr std::int64_t kMostWeight = 10'000;

std::int64_t weight_for(Quantity request, bool in_shares, WeightFormula formula) {
  const std::int64_t shares =
      std::clamp(std::min(request.millis(), kMostShares) * 1024 / 1000, kLeastShares, kMostShares);
  if (in_shares) {
    return shares;
  }
  if (formula == WeightFormula::kLinear || shares == kLeastShares || shares == kMostShares) {
    return 1 + ((shares - kLeastShares) * (kMostWeight - 1) / (kMostShares - kLeastShares));
  }
  const double log = std::log2(static_cast<double>(shares));
  return std::llround(std::ceil(std::pow(10, (((log * log) + (125 * log)) / 612) - (7.0 / 34))));
}

}  // namespace

// The runtimes' floating point may round the other way.
bool is_weight_of(Quantity request, CpuWeight weight, WeightFormula formula) {
  const bool is_rounded = !weight.is_in_shares && formula == WeightFormula::kQuadratic;
  return std::abs(weight.value - weight_for(request, weight.is_in_shares, formula)) <=
         (is_rounded ? 1 : 0);
}

std::vector<Quantity> weighed_requests(const Pod& pod, const Container* container) {
  if (container == nullptr) {
    const Quantity all = value_in(pod.scheduled_requests(), "cpu") + value_in(pod.overhead, "cpu");
    return pod.is_best_effort() ? std::vector{Quantity{}, all} : std::vector{all};
  }
  if (const Quantity* own = find_in(container->requests, "cpu")) {
    return {*own};
  }
  return {value_in(container->limits, "cpu"), value_in(pod.pod_limits, "cpu")};
}

// An NRI policy weighs each container by the part of its request that is not pinned.
const Pod* pod_to_weigh(const std::string& uid, const CpuState& state,
                        const KubeletState& kubelet) {
  const Pod* pod = pod_with_kubelets_cgroups(uid, state, kubelet);
  return state.claims.has_weight_keeper ? nullptr : pod;
}

std::set<WeightFormula> formulas_in_use(const PodState& state, bool for_containers) {
  using enum WeightFormula;
  std::set<WeightFormula> seen;
  const auto look_at = [&](const std::optional<CpuWeight>& weight, Quantity request) {
    if (weight &&
        is_weight_of(request, *weight, kLinear) != is_weight_of(request, *weight, kQuadratic)) {
      seen.insert(is_weight_of(request, *weight, kLinear) ? kLinear : kQuadratic);
    }
  };
  for (const auto& [uid, cgroup] : state.cgroups) {
    const Pod* pod = pod_spec(state, uid);
    if (pod != nullptr && !for_containers) {
      look_at(cgroup.details->weight, weighed_requests(*pod, nullptr).front());
    } else if (pod != nullptr) {
      for (const Container& container : pod->containers) {
        look_at(value_in(cgroup.containers, container.id).details.weight,
                weighed_requests(*pod, &container).front());
      }
    }
  }
  return seen;
}

std::vector<std::int64_t> weights_for(Quantity request, bool in_shares,
                                      const std::set<WeightFormula>& formulas) {
  std::set<std::int64_t> weights;
  for (const WeightFormula formula :
       formulas.empty() ? std::set{WeightFormula::kLinear} : formulas) {
    weights.insert(weight_for(request, in_shares, formula));
  }
  return {weights.begin(), weights.end()};
}

}  // namespace cpuwarden
