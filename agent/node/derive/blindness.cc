#include "agent/node/derive/blindness.h"

#include "agent/node/derive/liveness.h"

namespace cpuwarden {
namespace {

// Empty on a machine that shows no sign of a kubelet at work. A checkpoint alone may be left over.
std::string_view sign_of_a_kubelet(const Snapshot& snapshot) {
  const Sources& sources = snapshot.sources;
  if (sources.ok(Source::kCgroups)) {
    return "there is a kubepods cgroup";
  }
  if (sources.ok(Source::kKubeletProcess) && snapshot.kubelet_process.is_running) {
    return "a kubelet runs here";
  }
  if (sources.ok(Source::kPods)) {
    return "the API has this Node";
  }
  return snapshot.claims.pods.empty() && snapshot.memory_ledger.pods.empty()
             ? ""
             : "a ledger lists pods";
}

}  // namespace

Sources reported_sources(const Snapshot& snapshot) {
  Sources sources = snapshot.sources;
  const auto require = [&](Source source, std::string_view because) {
    if (SourceStatus& status = sources[source];
        status.state == SourceState::kAbsent && !because.empty()) {
      status = SourceStatus::error(
          fmt::format("{}, though {}; see `cpuwarden doctor`", status.detail, because));
    }
  };
  if (just_booted(snapshot)) {  // the kubelet has yet to make some of these
    return sources;
  }
  for (const Source source : {Source::kCgroups, Source::kKubeletCpu, Source::kPodLogs}) {
    require(source, sign_of_a_kubelet(snapshot));
  }
  if (snapshot.kubelet_config.memory_policy.is("Static") && !sign_of_a_kubelet(snapshot).empty()) {
    require(Source::kKubeletMemory, "the memory policy is Static");
  }
  return sources;
}

}  // namespace cpuwarden
