#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/node/checks/checks.h"
#include "agent/node/checks/running_containers.h"
#include "agent/node/derive/cpu_weight.h"

namespace cpuwarden {
namespace {

// A neighbour that makes a cgroup SCHED_IDLE leaves it this weight, which no request has.
bool is_idle_class(CpuWeight weight) { return weight.value == (weight.is_in_shares ? 3 : 0); }

std::optional<Finding> compare_weight(const CgroupDetails& details, const Pod& pod,
                                      const Container* container,
                                      const std::set<WeightFormula>& formulas) {
  using enum WeightFormula;
  const std::vector<Quantity> requests = weighed_requests(pod, container);
  const auto explains = [&](Quantity request) {
    return is_weight_of(request, *details.weight, kLinear) ||
           is_weight_of(request, *details.weight, kQuadratic);
  };
  if (!details.weight || is_idle_class(*details.weight) ||
      std::ranges::any_of(requests, explains)) {
    return std::nullopt;
  }
  const auto [actual, in_shares] = *details.weight;
  const std::vector<std::int64_t> expected = weights_for(requests.front(), in_shares, formulas);
  return Finding{
      .resource = "cpu",
      .expected = std::to_string(expected.front()),
      .actual = std::to_string(actual),
      .message = fmt::format(
          " has a {} of {}, but {} calls for {}{}", in_shares ? "cpu.shares" : "cpu.weight", actual,
          requests.front().is_zero() ? "having no CPU request"
                                     : "its request of " + requests.front().decimal(),
          expected.front(), expected.size() > 1 ? fmt::format(" or {}", expected.back()) : "")};
}

}  // namespace

Findings check_cpu_weight_drift(const CpuState& state, const KubeletState& kubelet) {
  Findings findings;
  const std::set<WeightFormula> of_containers = formulas_in_use(state, /*for_containers=*/true);
  const std::set<WeightFormula> of_pods = formulas_in_use(state, /*for_containers=*/false);
  const PodCgroup* current = nullptr;
  const Pod* pod = nullptr;
  std::map<std::string_view, const Container*> by_name;
  for (const RunningContainer& running : running_containers(state)) {
    if (std::exchange(current, &running.pod) != &running.pod) {
      pod = pod_to_weigh(running.pod_uid, state, kubelet);
      by_name = pod != nullptr ? pod->containers_by_name() : decltype(by_name)();
    }
    const Container* container = value_in(by_name, running.name);
    if (auto finding = pod != nullptr && container != nullptr
                           ? compare_weight(running.cgroup.details, *pod, container, of_containers)
                           : std::nullopt) {
      finding->message.insert(0, running.describe(state.names));
      findings.push_back(running.as_subject_of(*finding, state.names));
    }
  }
  for (const auto& [uid, cgroup] : state.cgroups) {
    pod = pod_to_weigh(uid, state, kubelet);
    if (auto finding = pod != nullptr ? compare_weight(*cgroup.details, *pod, nullptr, of_pods)
                                      : std::nullopt) {
      finding->message.insert(0, "The cgroup of pod " + pod->name.str());
      finding->subject = uid;
      finding->name_pod(uid, state.names);
      findings.push_back(std::move(*finding));
    }
  }
  return findings;
}

}  // namespace cpuwarden
