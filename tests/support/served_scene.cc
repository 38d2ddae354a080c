#include "tests/support/served_scene.h"

#include "agent/client/decode_agent.h"
#include "agent/node/checks/check_list.h"
#include "agent/node/derive/counter_trends.h"
#include "tests/support/must.h"

namespace cpuwarden::test {

ServedScene& ServedScene::audit(Duration later) {
  const auto part = [&](double share) { return std::chrono::round<Duration>(share * later); };
  pass(later);
  record_counters(*this);
  stalls_unrecorded_because = records_stalls ? "" : "turned off by --stalls off";
  for (const int cpu : records_stalls ? ownership.in(Pool::kExclusive) : CpuSet{}) {
    stalls[cpu].pod_uid = ownership.cpus.at(cpu).pod_uid;
    stalls[cpu].recorded = kStallWindow;
  }
  for (const int cpu : topology.online) {
    auto& time = usage.cpus[cpu].time;
    time.at(std::to_underlying(UsedBy::kIdle)) += later;
    for (const auto& [by, share] : loads[cpu]) {
      time.at(std::to_underlying(by)) += part(share);
      time.at(std::to_underlying(UsedBy::kIdle)) -= part(share);
    }
  }
  for (const auto& [name, demand] : demands) {
    usage.containers[{{"default", name}, "app"}] +=
        {.by_numa_node = {{0, part(demand.running)}}, .delay = part(demand.waiting)};
  }
  const std::vector<CheckResult> results = run_checks(*this);
  std::vector<Finding> findings;
  for (const CheckResult& result : results) {
    findings.insert(findings.end(), result.findings.begin(), result.findings.end());
  }
  store.publish({std::make_shared<Audit>(summarize(*this, results, findings)),
                 std::make_shared<Observation>(
                     Observation{.usage = sources.ok(Source::kBpf) ? usage : Usage{},
                                 .stalls = static_cast<const StallState&>(*this),
                                 .waits = static_cast<const WaitState&>(*this)})},
                now.monotonic);
  return *this;
}

Document ServedScene::get(const std::string& path) const {
  return must(Document::parse(store.answer(path, now.monotonic).body));
}

MachineView ServedScene::machine(const std::string& route) const {
  return decode_machine_view(get("/api/v1/findings").root(), get("/api/v1/cpus").root(),
                             get(route).root());
}

PodView ServedScene::pod(const std::string& name) const {
  return decode_pod_view(get("/api/v1/pods/default/" + name).root());
}

}  // namespace cpuwarden::test
