#include "tests/support/scene.h"

#include "agent/node/checks/check_list.h"
#include "agent/node/derive/derive.h"
#include "agent/report/report.h"
#include "agent/sources/kubelet_config/config_decoder.h"
#include "agent/sources/kubelet_config/settings.h"
#include "tests/support/must.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {
namespace {

Known<std::string> known(const std::string& value) { return {value, "the test"}; }

void change_setting(const std::string& name, const Known<std::string>& value,
                    KubeletConfig& config) {
  KubeletSettings settings = config.settings;
  settings.at(name) = value;
  config = must(decode_config(settings));
}

KubeletConfig static_policy_config() {
  KubeletSettings settings = default_settings();
  settings[kRemovedAtStartSetting] = settings[kWorkloadPinningSetting] = known("");
  settings["cpuManagerPolicy"] = known("static");
  settings["reservedSystemCPUs"] = known("0");
  return must(decode_config(settings));
}

}  // namespace

Scene::Scene() {
  now = {Instant(24h), WallTime(24h)};
  settings.grace = 0s;
  for (const Source source : {Source::kTopology, Source::kCgroups, Source::kCpufreq,
                              Source::kKubeletConfig, Source::kKubeletCpu, Source::kPodLogs,
                              Source::kBpf, Source::kInterrupts, Source::kCpuinfo}) {
    sources[source] = SourceStatus::ok();
  }
  host = {.name = "worker", .boot_id = "boot-1", .uptime = 24h};
  topology.online = cpus("0-7");
  for (const int cpu : topology.online) {
    topology.cpus[cpu] = {.core = cpu / 2 * 2, .socket = cpu / 4, .numa_node = cpu / 4};
    cpufreq[cpu] = {.epp = "balance_power", .governor = "powersave", .policy = {cpu}};
  }
  static const KubeletConfig kStatic = static_policy_config();
  kubelet_config = next_kubelet_config = kStatic;
  cpu_ledger = {.policy = "static", .default_set = topology.online, .age = 1h};
}

Scene& Scene::configure(const std::string& name, const std::string& value) {
  change_setting(name, known(value), kubelet_config);
  return stage(name, value);
}

Scene& Scene::stage(const std::string& name, const std::string& value) {
  change_setting(name, known(value), next_kubelet_config);
  return *this;
}

Scene& Scene::hide(const std::string& name) {
  for (KubeletConfig* config : {&kubelet_config, &next_kubelet_config}) {
    change_setting(name, Known<std::string>::unknown("the test hides it"), *config);
  }
  return *this;
}

Scene& Scene::assign(const std::string& pod, std::string_view list, const std::string& container) {
  cpu_ledger.pods[uid_of(pod)].containers[container] = cpus(list);
  cpu_ledger.default_set -= cpus(list);
  names.pods[uid_of(pod)] = {.ns = "default", .name = pod};
  return *this;
}

Scene& Scene::start(const std::string& pod, std::string_view list, const std::string& container) {
  PodCgroup& cgroup = cgroups[uid_of(pod)];
  cgroup.path = "/" + pod;
  cgroup.has_tasks = true;
  cgroup.containers[id_of(pod, container)] = {
      .path = cgroup.path + "/" + container, .has_tasks = true, .cpus = cpus(list)};
  names.pods[uid_of(pod)] = {.ns = "default", .name = pod};
  names.containers[id_of(pod, container)] = container;
  return *this;
}

Scene& Scene::pin(const std::string& pod, std::string_view list, const std::string& container) {
  return assign(pod, list, container).start(pod, list, container);
}

Scene& Scene::set_epp(std::string_view list, const std::string& value) {
  for (const int cpu : cpus(list)) {
    cpufreq[cpu].epp = value;
  }
  return *this;
}

Pod& Scene::bind(const std::string& pod, int cpus, const std::string& profile) {
  sources[Source::kPods] = SourceStatus::ok();
  objects_are_live = true;
  Container app{.name = "app",
                .requests = {{"cpu", Quantity::from_units(cpus)}},
                .id = id_of(pod),
                .state = ContainerState::kRunning};
  if (!profile.empty()) {
    app.requests["power.intel.com/" + profile] = Quantity::from_units(cpus);
  }
  app.limits = app.requests;
  names.pods[uid_of(pod)] = {.ns = "default", .name = pod};
  return objects.pods[uid_of(pod)] = {.uid = uid_of(pod),
                                      .name = names.pod(uid_of(pod)),
                                      .phase = PodPhase::kRunning,
                                      .guaranteed = true,
                                      .containers = {app}};
}

Scene& Scene::manage(std::string_view listed) {
  const auto ref = [](const char* kind, const char* name) {
    return ObjectRef{{"power.intel.com", "v1", kind}, "intel-power", name};
  };
  sources[Source::kPods] = sources[Source::kPower] = SourceStatus::ok();
  objects_are_live = true;
  objects.profiles = {{.ref = ref("PowerProfile", "fast"),
                       .epp = "performance",
                       .governor = "performance",
                       .min = {.offset_khz = 3'000'000}},
                      {.ref = ref("PowerProfile", "calm"),
                       .epp = "balance_power",
                       .governor = "powersave",
                       .min = {.share = 0}}};
  objects.workloads = {{.ref = ref("PowerWorkload", "fast-worker"),
                        .profile = "fast",
                        .cpus = cpus(listed),
                        .cpus_pointer = "/spec/workloadNodes/cpuIds"},
                       {.ref = ref("PowerWorkload", "shared"),
                        .profile = "calm",
                        .shared = true,
                        .reserved = {{.cpus = {0}}}}};
  return *this;
}

Scene& Scene::manage_memory() {
  sources[Source::kKubeletMemory] = sources[Source::kNumaMemory] = SourceStatus::ok();
  configure("memoryManagerPolicy", "Static").configure("reservedMemory", "0:memory=100Mi");
  memory_ledger.policy = "Static";
  memory_ledger.age = 1h;
  for (const int id : {0, 1}) {
    const Bytes system = id == 0 ? 100 * kMi : 0;
    const Bytes usable = (4032 * kMi) - system;
    numa_memory[id] = {.total = 4096 * kMi, .hugepages = {{"hugepages-2Mi", {64 * kMi, 64 * kMi}}}};
    memory_ledger.nodes[id] = {.tables = {{"memory", {4096 * kMi, system, usable, 0, usable}},
                                          {"hugepages-2Mi", {64 * kMi, 0, 64 * kMi, 0, 64 * kMi}}},
                               .cells = {id}};
  }
  return *this;
}

Scene& Scene::grant(const std::string& pod, std::string_view nodes, Bytes size,
                    const std::string& resource) {
  memory_ledger.pods[uid_of(pod)].containers["app"].push_back({cpus(nodes), resource, size});
  names.pods[uid_of(pod)] = {.ns = "default", .name = pod};
  for (const int id : cpus(nodes)) {
    MemoryNode& node = memory_ledger.nodes.at(id);
    MemoryTable& table = node.tables.at(resource);
    const Bytes here = std::min(size, table.free);
    ++node.assignments;
    node.cells = cpus(nodes);
    table.free -= here;
    table.reserved += here;
    size -= here;
  }
  return *this;
}

CgroupDetails& Scene::pod_details(const std::string& pod) {
  auto& shared = cgroups[uid_of(pod)].details;
  const auto own = std::make_shared<CgroupDetails>(*shared);
  shared = own;
  return *own;
}

ContainerDetails& Scene::details(const std::string& pod, const std::string& container) {
  return cgroups.at(uid_of(pod)).containers.at(id_of(pod, container)).details;
}

Scene& Scene::pass(Duration time) {
  derive(*this);
  now = {now.monotonic + time, now.wall + time};
  derive(*this);
  return *this;
}

std::vector<Finding> Scene::check(const std::string& kind) {
  if (skips(kind)) {
    throw std::runtime_error(kind + " was skipped");
  }
  std::vector<Finding> findings;
  for (const CheckResult& result : run_checks(*this)) {
    if (name_of(result.kind) == kind) {
      findings.insert(findings.end(), result.findings.begin(), result.findings.end());
    }
  }
  return findings;
}

Finding Scene::one(const std::string& kind) {
  const auto findings = check(kind);
  if (findings.size() != 1) {
    throw std::runtime_error(fmt::format("{} findings of {}", findings.size(), kind));
  }
  return findings.front();
}

bool Scene::skips(const std::string& kind) {
  derive(*this);
  return !summarize(*this, run_checks(*this), {}).checks.at(kind).empty();
}

}  // namespace cpuwarden::test
