#include "agent/doctor/self_examination.h"

#include "agent/daemon/node/preflight.h"
#include "agent/doctor/examination.h"
#include "agent/io/clock.h"
#include "agent/kube/blocking_api.h"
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

Response SelfExamination::preflight() {
  auto state = state_.request(kWaitForAudit);
  // The kubelet may have been between two saves. The next audit is a second later.
  if (state && Preflight::of(state->snapshot).verdict == PreflightVerdict::kUnsafe) {
    state = state_.request(kWaitForAudit);
  }
  return state ? Response{.content_type = "application/json",
                          .body = Preflight::of(state->snapshot).json()}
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
