#include "agent/doctor/self_examination.h"

#include "agent/daemon/node/preflight.h"
#include "agent/doctor/examination.h"
#include "agent/io/clock.h"
#include "agent/kube/blocking_api.h"
#include "agent/sources/kubelet_config/kubelet_reader.h"
#include "agent/sources/objects/object_source.h"
#include "exporters/isolation_report.h"

namespace cpuwarden {
namespace {

constexpr Duration kWaitForAudit = 20s;
// An API server that is cut off must show as such before the plugin gives up on the agent.
constexpr Duration kWaitForRights = 4s;
// Anyone who reaches the port can ask, and must not be able to flood the API server.
constexpr Duration kKeepRights = 10s;

Response no_fresh_audit() {
  return refuse(RouteError::kStuck,
                "no audit has finished since this request; see the agent's log");
}

}  // namespace

Response SelfExamination::preflight(const Query& query) {
  const std::string target = value_in(query, "target");
  const std::string config = value_in(query, "config");
  const auto minor = target.empty() ? 0 : parse_kubelet_release(target);
  if (!minor) {
    return refuse(RouteError::kBadRequest, "target: " + minor.error().message);
  }
  const auto judge = [&]() -> std::optional<Preflight> {
    const auto state = state_.request(kWaitForAudit);
    if (!state) {
      return std::nullopt;
    }
    Snapshot node = state->snapshot;
    node.next_minor = *minor;
    if (!config.empty()) {
      const auto trial = read_trial_config(options_, config);
      node.next_kubelet_config = trial.value_or(KubeletConfig{});
      node.sources[Source::kKubeletConfig] =
          trial ? SourceStatus::ok() : SourceStatus::error(trial.error().message);
    }
    return Preflight::of(node);
  };
  auto preflight = judge();
  // The kubelet may have been between two saves. The next audit is a second later.
  if (preflight && preflight->verdict == PreflightVerdict::kUnsafe) {
    preflight = judge();
  }
  return preflight ? Response{.content_type = "application/json", .body = preflight->json()}
                   : no_fresh_audit();
}

Response SelfExamination::doctor() {
  const auto state = state_.request(kWaitForAudit);
  if (!state) {
    return no_fresh_audit();
  }
  const std::string& node = state->snapshot.host.name;
  const auto layout = detect_cgroup_layout(options_.paths.cgroupfs).value_or(CgroupLayout{});
  auto groups = examine_node(options_, state->snapshot, layout, rights(node));
  if (!state->audit->not_correcting_because.empty()) {
    groups.back().prerequisites.push_back({"correcting", Prerequisite::State::kFailed,
                                           state->audit->not_correcting_because,
                                           "Until that is mended, the agent only audits."});
  }
  return {.content_type = "application/json", .body = doctor_json(node, groups)};
}

Response SelfExamination::isolation() {
  state_.ask_for_reread();
  const auto state = state_.request(kWaitForAudit);
  return state ? json_response(isolation_json(*state->audit)) : no_fresh_audit();
}

Prerequisites SelfExamination::rights(const std::string& node) {
  const std::scoped_lock lock(mutex_);
  if (const Instant now = read_clocks().monotonic; now >= rights_expire_) {
    const auto connection = connection_for(options_, /*replay=*/false);
    const auto api =
        connection ? std::make_unique<BlockingApi>(*connection, now + kWaitForRights) : nullptr;
    rights_ = examine_rights(options_, api.get(), node);
    rights_expire_ = read_clocks().monotonic + kKeepRights;
  }
  return rights_;
}

}  // namespace cpuwarden
