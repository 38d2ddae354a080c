#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/cluster/checks/checks.h"
#include "agent/findings/make_remedy.h"

namespace cpuwarden {
namespace {

constexpr Duration kWindow = 10min;
// The status that explains a real scale-up may reach us after the Deployment's change.
constexpr Duration kSettle = 5s;

bool is_running_away(const Autoscaler& autoscaler, const Rollout& rollout,
                     const ClusterSnapshot& cluster) {
  if (!autoscaler.calm || autoscaler.desired <= autoscaler.least) {
    return false;
  }
  if (cluster.settings.replay) {  // saved objects can show only one step under way
    return autoscaler.desired == rollout.running && rollout.running > rollout.wanted;
  }
  const Instant since = std::max(autoscaler.calm_since + kSettle, cluster.now.monotonic - kWindow);
  return autoscaler.desired >= rollout.wanted &&
         std::ranges::count_if(rollout.surge_fed_back, [&](Instant at) { return at > since; }) >= 2;
}

std::string patch_to_cap(std::int64_t replicas) {
  return fmt::format(R"({{"spec":{{"maxReplicas":{}}}}})", replicas);
}

}  // namespace

std::vector<Finding> check_hpa_runaway(const ClusterSnapshot& cluster,
                                       std::string_view /*ledger*/) {
  std::vector<Finding> findings;
  for (const auto& [key, autoscaler] : cluster.objects.autoscalers) {
    const Rollout* rollout =
        find_in(cluster.objects.rollouts, autoscaler.ref.ns + "/" + autoscaler.deployment);
    if (rollout != nullptr && is_running_away(autoscaler, *rollout, cluster)) {
      findings.push_back(
          {.subject = autoscaler.ref.str(),
           .ns = autoscaler.ref.ns,
           .object = autoscaler.ref.str(),
           .actual = std::to_string(autoscaler.desired),
           .message = fmt::format("{} keeps raising Deployment {} to its rollout's surge, now {} "
                                  "replicas, while no metric is above target",
                                  autoscaler.ref.str(), autoscaler.deployment, autoscaler.desired),
           .remedy = remedy("cap-autoscaler", {{"namespace", autoscaler.ref.ns},
                                               {"autoscaler", autoscaler.ref.name},
                                               {"patch", patch_to_cap(autoscaler.desired)},
                                               {"before", patch_to_cap(autoscaler.most)}})});
    }
  }
  return findings;
}

}  // namespace cpuwarden
