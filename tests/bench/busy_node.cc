#include "tests/bench/busy_node.h"

#include <unistd.h>

#include <csignal>
#include <thread>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "tests/bench/figures.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/must.h"
#include "tests/support/pod_specs.h"

namespace cpuwarden::test {
namespace {

constexpr Duration kDoze = 500ms;

// Nothing keeps this machine's other processes off the pinned CPU, and the node must stay healthy.
const Arguments kLenient = {"--intrusion.share", "1",     "--intrusion.stay", "1h",
                            "--node-name",       "worker"};

std::string address_file(int index) {
  return fmt::format("var/lib/cni/networks/pods/10.244.{}.{}", index / 250, 2 + (index % 250));
}

std::string result_file(int index) {
  return fmt::format("var/lib/cni/results/pods-{}-eth0", id_of(BusyNode::pod(index), "sandbox"));
}

void add_address(const NodeFiles& machine, int index) {
  machine.write(address_file(index), id_of(BusyNode::pod(index), "sandbox") + "\r\neth0");
  machine.write(result_file(index), "{}");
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
  return has_missed_a_must() ? 1 : 0;
} catch (const std::exception& error) {
  std::ignore = std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

void stage_in(const char* folder) {
  setenv("TMPDIR", folder, 1);  // NOLINT(concurrency-mt-unsafe): there is one thread
}

void doze() {
  while (true) {
    std::this_thread::sleep_for(kDoze);
  }
}

BusyNode::BusyNode(int pods, const std::function<void()>& pinned_work)
    : pods_(pods), has_pinned_pod_(pinned_work) {
  for (int i = 0; i < pods; ++i) {
    start_containers(pod(i), i == 0 ? pinned_work : nullptr, [] {});
  }
  flags_ = stage_on(*this) + Arguments{"--path.procfs", "/proc"};
}

BusyNode::~BusyNode() {
  sleepers_.clear();
  pinned_.reset();
  remove_cgroup(quota_folder(top()));
}

std::string BusyNode::quota_folder(const std::string& folder) const {
  return layout().folder_of("cpu") + folder.substr(layout().cpuset.size());
}

std::string BusyNode::spec(int index, std::string_view more_metadata) {
  return running_pod_json(pod(index), R"({"requests":{"cpu":"1","memory":"1Gi"}})", more_metadata);
}

Arguments BusyNode::flags_without_specs() const {
  return LiveNode::flags() + kCorrecting + kLenient + Arguments{"--path.procfs", "/proc"};
}

void BusyNode::start_pod(int index, bool is_pinned, const std::function<void()>& pause) {
  if (is_pinned) {
    assign(pod(index), {kPinnedCpu});
  }
  start_containers(pod(index), is_pinned ? doze : nullptr, pause);
  add_address(*this, index);
}

void BusyNode::stop_pod(int index, bool is_pinned, const std::function<void()>& pause) {
  const std::string name = pod(index);
  sleepers_.erase(name);
  if (is_pinned) {
    pinned_.reset();
    release(name);
  }
  remove_cgroup(pod_folder(name) + "/" + id_of(name));
  pause();
  remove_cgroup(pod_folder(name) + "/" + id_of(name, "sandbox"));
  remove(address_file(index));
  remove(result_file(index));
  pause();
  remove_cgroup(pod_folder(name));
  remove_cgroup(quota_folder(pod_folder(name)));
  remove(fmt::format("var/log/pods/default_{}_{}", name, uid_of(name)));
  remove(fmt::format("var/log/containers/{}_default_app-{}.log", name, id_of(name)));
}

void BusyNode::start_containers(const std::string& name, const std::function<void()>& pinned_work,
                                const std::function<void()>& pause) {
  const std::string sandbox = pod_folder(name) + "/" + id_of(name, "sandbox");
  make_cgroup(pod_folder(name));
  make_cgroup(sandbox);
  sleepers_[name].emplace_back(sandbox, "pause", 24h);
  pause();
  const std::string app = add_container(name);
  if (layout().v1) {
    must(make_folders(quota_folder(app)));
  } else {
    for (const std::string& parent : {top(), top() + "/kubepods", pod_folder(name)}) {
      write_text(parent + "/cgroup.subtree_control", "+cpuset +cpu");
    }
  }
  const CpuSet shared = must(read_cpu_list("/sys/devices/system/cpu/online")) - CpuSet{kPinnedCpu};
  write_text(app + "/cpuset.cpus", (pinned_work ? CpuSet{kPinnedCpu} : shared).str());
  if (pinned_work) {
    pinned_.emplace(app, kPinnedCpu, "app", pinned_work);
  } else {
    sleepers_[name].emplace_back(app, "app", kDoze);
  }
}

Arguments BusyNode::stage_on(NodeFiles& machine) const {
  std::string objects(kWorkerNode);
  for (int i = 0; i < pods_; ++i) {
    machine.name(pod(i));
    add_address(machine, i);
    objects += spec(i);
  }
  if (has_pinned_pod_) {
    machine.assign(pod(0), {kPinnedCpu});
  }
  // Intruders are watched for only once a pod has settled.
  output_of({"touch", "-d", "1 hour ago", machine.path("var/lib/kubelet/cpu_manager_state")});
  return LiveNode::flags() + machine.flags() + kCorrecting + kLenient +
         Arguments{"--objects", machine.write("objects.json", objects)};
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
