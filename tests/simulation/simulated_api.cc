#include "tests/simulation/simulated_api.h"

#include "agent/io/json_writer.h"
#include "agent/kube/reflector.h"
#include "tests/support/must.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

template <typename Queue>
Instant first_due(const Queue& queue) {
  return queue.empty() ? Instant::max() : queue.front().first;
}

}  // namespace

SimulatedApi::SimulatedApi(World& world, Invariants& invariants, Flaw flaw)
    : world_(world), invariants_(invariants), flaw_(flaw) {
  if (world.cluster == Cluster::kPowerManager) {
    cache_ = Scene().manage("").objects;
  }
  list_afresh();
}

SimulatedApi::Pods SimulatedApi::pods_now() const {
  static const Pod kWeb = Scene().bind("web", 0);
  Pods pods = {{kWeb.uid, kWeb}};
  if (world_.keeper == Keeper::kKoordinator) {
    pods[kWeb.uid].name.ns = "koordinator-system";
    pods[kWeb.uid].labels.emplace(kKoordinatorAppLabel, "koordlet");
  }
  for (const SimulatedPod& pod : world_.pods) {
    if (pod.in_api) {
      pods[pod.spec.uid] = pod.spec;
    }
  }
  return pods;
}

void SimulatedApi::list_afresh() {
  listed_at_ = world_.now;
  pod_events_.clear();
  workload_events_.clear();
  cache_.pods = pods_now();
  if (!cache_.workloads.empty()) {
    cache_.workloads[0].cpus = world_.workload;
  }
}

void SimulatedApi::pods_changed() {
  pod_events_.emplace_back(world_.now + world_.random.mostly_up_to(50ms, 4s), pods_now());
}

void SimulatedApi::workload_changed() {
  workload_events_.emplace_back(world_.now + world_.random.mostly_up_to(50ms, 4s), world_.workload);
}

void SimulatedApi::suffer(Fault fault, Duration time) {
  if (fault_) {
    return;
  }
  world_.log(
      fmt::format("the API has fault {} for {}", std::to_underlying(fault), format_duration(time)));
  fault_ = fault;
  fault_ends_ = world_.now + time;
  if (fault == Fault::kDeadWatch) {
    fault_ends_ = std::min(fault_ends_, world_.now + Reflector::kWatchAgainAfter);
  } else {
    noticed_at_ =
        world_.now +
        (fault == Fault::kOutage ? 0s : Reflector::kWatchAgainAfter + Reflector::kAnswerLimit);
  }
}

void SimulatedApi::confirm(Instant since) {
  if (listed_at_ < since && list_due_ == Instant::max() && flaw_ != Flaw::kTrustsASilentWatch) {
    list_due_ = world_.now + world_.random.up_to(500ms);
  }
}

Instant SimulatedApi::next() const {
  return std::min(std::min(first_due(tasks_), list_due_),
                  fault_ ? std::min(fault_ends_, noticed_at_)
                         : std::min(first_due(pod_events_), first_due(workload_events_)));
}

void SimulatedApi::step() {
  const Instant now = world_.now;
  is_new_ = true;
  if (first_due(tasks_) <= now) {
    tasks_.front().second(*this);
    tasks_.pop_front();
  } else if (list_due_ <= now) {
    list_due_ = Instant::max();
    if (!fault_ || fault_ == Fault::kDeadWatch) {  // a list also replaces the watch
      fault_.reset();
      list_afresh();
    } else if (!is_in_error_) {
      noticed_at_ = std::min(noticed_at_, now + 3 * Reflector::kAnswerLimit);
    }
  } else if (fault_) {
    is_in_error_ = now < fault_ends_;
    noticed_at_ = Instant::max();
    if (!is_in_error_) {
      fault_.reset();
      list_afresh();
    }
  } else if (first_due(pod_events_) <= now) {
    cache_.pods = std::move(pod_events_.front().second);
    pod_events_.pop_front();
  } else {
    cache_.workloads[0].cpus = workload_events_.front().second;
    workload_events_.pop_front();
  }
}

bool SimulatedApi::read(Snapshot& snapshot) {
  if (!std::exchange(is_new_, false)) {
    return false;
  }
  const SourceStatus status = is_in_error_ ? SourceStatus::error("no answer") : SourceStatus::ok();
  snapshot.objects = cache_;
  snapshot.objects_are_live = true;
  if (flaw_ != Flaw::kTrustsASilentWatch) {
    snapshot.objects_confirmed_at = listed_at_;
  }
  snapshot.sources[Source::kPods] = status;
  snapshot.sources[Source::kPower] = cache_.workloads.empty() ? SourceStatus{} : status;
  return true;
}

bool SimulatedApi::submit(Task task, bool /*urgent*/) {
  tasks_.emplace_back(world_.now + world_.random.mostly_up_to(50ms, 5s), std::move(task));
  return true;
}

std::string SimulatedApi::pod_list() const {
  std::vector<std::string> items;
  for (const SimulatedPod& pod : world_.pods) {
    if (pod.in_api) {
      JsonObject annotations;
      for (const auto& [key, value] : pod.spec.annotations) {
        annotations.text(key, value);
      }
      items.push_back(fmt::format(
          R"({{"metadata":{{"uid":"{}","annotations":{}}},"spec":{{"containers":[{{"resources":{{"requests":{{"cpu":{}{}}}}}}}]}}}})",
          pod.spec.uid, annotations.str(), pod.size,
          pod.wants_performance ? fmt::format(R"(,"power.intel.com/{}":1)", world_.profile())
                                : ""));
    }
  }
  return JsonObject().raw("items", json_array(items)).str();
}

Result<Document> SimulatedApi::call(const Request& request) {
  if (fault_ && fault_ != Fault::kDeadWatch) {
    return fail("no answer");
  }
  const CpuSet owned = world_.held() | world_.pinned();
  // A pod that the manager has yet to list loses nothing: its ids are added when it runs.
  if (world_.random.one_in(8) && world_.pods.size() < 12) {
    world_.rush_in_pod(request.method == "PATCH");
  }
  if (request.method == "PATCH") {
    return patch(request.body, owned);
  }
  if (request.path.contains("/nodes/")) {
    return Document::parse(
        fmt::format(R"({{"status":{{"nodeInfo":{{"bootID":"{}"}}}}}})", world_.boot));
  }
  if (request.path.contains("/pods?")) {
    return Document::parse(pod_list());
  }
  std::vector<std::string> ids;
  for (const int cpu : world_.workload) {
    ids.push_back(std::to_string(cpu));
  }
  return Document::parse(fmt::format(
      R"({{"metadata":{{"resourceVersion":"{}"}},"spec":{{"powerProfile":"fast","workloadNodes":{{"name":"worker","cpuIds":{}}}}}}})",
      world_.workload_version, json_array(ids)));
}

Result<Document> SimulatedApi::patch(const std::string& body, const CpuSet& owned) {
  for (const Document operations = must(Document::parse(body));
       const Json operation : operations.root().items()) {
    if (operation["op"].text() == "replace") {
      CpuSet ids;
      for (const Json id : operation["value"].items()) {
        ids.add(static_cast<int>(id.integer().value()));
      }
      invariants_.patched(world_.workload - ids, owned);
      world_.patch_workload(ids);
    } else if (flaw_ != Flaw::kPatchesAnyVersion &&
               operation["value"].text() != std::to_string(world_.workload_version)) {
      invariants_.count("patches in conflict");
      return std::unexpected(Error{"the test failed", 422});
    }
  }
  return Document::parse("{}");
}

}  // namespace cpuwarden::test
