#include "tests/bench/busy_node.h"

#include <unistd.h>

#include <csignal>
#include <thread>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

std::string spec_of(const std::string& pod) {
  return fmt::format(
      R"({{"apiVersion":"v1","kind":"Pod","metadata":{{"name":"{}","namespace":"default","uid":"{}"}},)"
      R"("spec":{{"nodeName":"worker","containers":[{{"name":"app","resources":{{"requests":{{"cpu":"1","memory":"1Gi"}}}}}}]}},)"
      R"("status":{{"phase":"Running","containerStatuses":[{{"name":"app","containerID":"containerd://{}","state":{{"running":{{}}}}}}]}}}})",
      pod, uid_of(pod), id_of(pod));
}

}  // namespace

int run_benchmark(const std::function<void()>& measure) try {
  if (const std::string lacking = kernel_test_obstacle(); !lacking.empty()) {
    throw std::runtime_error("the benchmark needs " + lacking);
  }
  // Ctrl-C ends the agent, which ends the benchmark by an exception that removes its cgroups.
  std::ignore = std::signal(SIGINT, [](int) {});
  stage_in("/dev/shm");
  measure();
  return 0;
} catch (const std::exception& error) {
  std::ignore = std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

void stage_in(const char* folder) {
  setenv("TMPDIR", folder, 1);  // NOLINT(concurrency-mt-unsafe): there is one thread
}

void doze() {
  while (true) {
    std::this_thread::sleep_for(500ms);
  }
}

BusyNode::BusyNode(int pods, const std::function<void()>& pinned_work)
    : pods_(pods), has_pinned_pod_(pinned_work) {
  for (int i = 0; i < pods; ++i) {
    const bool is_pinned = i == 0 && has_pinned_pod_;
    start_pod(pod(i), is_pinned ? kPinnedCpu : 0, is_pinned ? pinned_work : doze);
  }
  flags_ = stage_on(*this) + Arguments{"--path.procfs", "/proc"};
}

BusyNode::~BusyNode() {
  workers_.clear();
  remove_cgroup(quota_folder(top()));
}

std::string BusyNode::quota_folder(const std::string& folder) const {
  return layout().folder_of("cpu") + folder.substr(layout().cpuset.size());
}

void BusyNode::start_pod(const std::string& name, int cpu, const std::function<void()>& work) {
  const std::string app = add_container(name);
  const std::string sandbox = pod_folder(name) + "/" + id_of(name, "sandbox");
  make_cgroup(sandbox);
  if (layout().v1) {
    must(make_folders(quota_folder(app)));
  } else {
    for (const std::string& parent : {top(), top() + "/kubepods", pod_folder(name)}) {
      write_text(parent + "/cgroup.subtree_control", "+cpuset +cpu");
    }
  }
  const CpuSet shared = must(read_cpu_list("/sys/devices/system/cpu/online")) - CpuSet{kPinnedCpu};
  write_text(app + "/cpuset.cpus", (cpu == kPinnedCpu ? CpuSet{cpu} : shared).str());
  workers_.emplace_back(sandbox, 0, "pause", pause);
  workers_.emplace_back(app, cpu, "app", work);
}

Arguments BusyNode::stage_on(NodeFiles& machine) const {
  std::string objects = R"({"apiVersion":"v1","kind":"Node","metadata":{"name":"worker"}})";
  for (int i = 0; i < pods_; ++i) {
    const std::string sandbox = id_of(pod(i), "sandbox");
    machine.name(pod(i));
    machine.write(fmt::format("var/lib/cni/networks/pods/10.244.{}.{}", i / 250, 2 + (i % 250)),
                  sandbox + "\r\neth0");
    machine.write(fmt::format("var/lib/cni/results/pods-{}-eth0", sandbox), "{}");
    objects += spec_of(pod(i));
  }
  if (has_pinned_pod_) {
    machine.assign(pod(0), {kPinnedCpu});
  }
  // Intruders are watched for only once a pod has settled.
  output_of({"touch", "-d", "1 hour ago", machine.path("var/lib/kubelet/cpu_manager_state")});
  // Nothing keeps this machine's other processes off the pinned CPU, and the node must stay
  // healthy.
  const Arguments lenient = {"--intrusion.share", "1", "--intrusion.stay", "1h"};
  return LiveNode::flags() + machine.flags() + kCorrecting + lenient +
         Arguments{"--objects", machine.write("objects.json", objects), "--node-name", "worker"};
}

void BusyNode::confirm_watched_by(const Agent& agent) const {
  const std::string scrape = agent.get("/metrics").body;
  const auto confirm = [&](bool holds, std::string_view what) {
    if (!holds) {
      throw std::runtime_error(fmt::format("the agent lacks {}:\n{}", what, agent.err()));
    }
  };
  confirm(metric_in(scrape, "container_cpu_seconds_total", {pod(pods_ - 1) + '"'}) > 0,
          "the last pod's time");
  for (const char* source : {"cgroups", "kubelet_cpu", "cpufreq", "pods", "cni", "bpf"}) {
    confirm(metric_in(scrape, "source_state", {fmt::format("\"{}\"", source), "\"ok\""}) == 1,
            source);
  }
}

}  // namespace cpuwarden::test
