#include "agent/node/derive/waits.h"

#include "agent/base/text.h"

namespace cpuwarden {

std::optional<double> parse_wait_budget(std::string_view text) {
  text = trim(text);
  strip_suffix(text, "%");
  const double percent = parse_number<double>(trim(text)).value_or(0);
  return percent > 0 && percent <= 100 ? std::optional(percent / 100) : std::nullopt;
}

// The pod's last known spec counts while the API is away, so that no series changes its name.
std::string workload_of(const PodState& state, const std::string& uid) {
  const Pod* pod = find_in(state.objects.pods, uid);
  return pod != nullptr ? pod->workload : without_generated_suffixes(state.names.pod(uid).name);
}

std::optional<double> cpu_request_of(const PodState& state, const std::string& uid) {
  const Pod* pod = find_in(state.objects.pods, uid);
  return pod != nullptr ? std::optional(value_in(pod->scheduled_requests(), "cpu").to_double())
                        : std::nullopt;
}

}  // namespace cpuwarden
