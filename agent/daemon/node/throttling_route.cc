#include "agent/daemon/node/throttling_route.h"

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/sources/cgroups/cgroup_details.h"
#include "agent/wire/activity.h"
#include "exporters/activity_report.h"

namespace cpuwarden {
namespace {

ThrottlingView throttling_view(const CgroupDetails& details) {
  return {{details.quota, details.throttled_periods}};
}

}  // namespace

SlowRoute throttling_route(std::string cgroupfs) {
  return {[cgroupfs = std::move(cgroupfs)](const SlowQuestion& question) {
    const Query& query = question.query;
    const PodName name{value_in(query, "namespace"), value_in(query, "pod")};
    const PodReport* pod = find_pod(*question.timeline.latest.report.audit, name.str());
    if (pod == nullptr) {
      return refuse(
          RouteError::kNoPod,
          fmt::format("there is no pod {} here; give namespace= and pod=", excerpt(name.str())));
    }
    const CgroupLayout layout =
        detect_cgroup_layout(cgroupfs).value_or(CgroupLayout{.root = cgroupfs});
    ThrottlingAnswer answer{throttling_view(
        pod->cgroup.empty() ? CgroupDetails{} : read_throttling(layout, pod->cgroup, ""))};
    for (const ContainerReport& one : pod->containers) {
      answer.containers.push_back(
          {one.name, throttling_view(read_throttling(layout, one.cgroup, pod->cgroup))});
    }
    return json_response(to_wire(answer, JsonObject().number("schema", 1)));
  }};
}

}  // namespace cpuwarden
