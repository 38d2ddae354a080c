#include <algorithm>

#include "agent/node/checks/checks.h"
#include "agent/node/derive/liveness.h"
#include "agent/node/derive/sandboxes.h"

namespace cpuwarden {
namespace {

Findings stale_results_in(const CniCache& cache, const std::string& subject,
                          const PodState& state) {
  if (cache.sampled.empty()) {
    return {};
  }
  const Sandboxes sandboxes(state);
  std::size_t sampled = 0;
  for (const auto& [id, record] : cache.sampled) {
    sampled += sandboxes.is_gone(id, record) ? 1 : 0;
  }
  // The files past the sample are taken to be like it.
  const std::size_t stale =
      sampled + (sampled > 0 ? cache.unread * sampled / cache.sampled.size() : 0);
  if (stale == 0 || just_booted(state)) {
    return {};
  }
  return {{.subject = subject,
           .severity = Severity::kInfo,
           .object = cache.path,
           .actual = std::to_string(stale),
           .message = fmt::format("{} holds {} cached CNI result{} of sandboxes that are gone",
                                  cache.path, stale, stale == 1 ? "" : "s")}};
}

}  // namespace

Findings check_cni_cache_stale(const PodState& state, const NetworkState& networking) {
  Findings findings = stale_results_in(networking.cni.cache, "", state);
  std::ranges::move(stale_results_in(networking.cni.multus_cache, "multus", state),
                    std::back_inserter(findings));
  return findings;
}

}  // namespace cpuwarden
