#include "tests/support/wait_mix.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <random>
#include <thread>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "tests/support/agent.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

constexpr Duration kMixLasts = 5s;
const std::string kHostHog = "hog";
const std::string kTheRest = "(rest)";

using Random = std::mt19937;

Duration drawn(Random& random, int least_us, int most_us) {
  return std::chrono::microseconds(std::uniform_int_distribution(least_us, most_us)(random));
}

[[noreturn]] void work_in_bursts(unsigned seed, int work_us, int sleep_us) {
  for (Random random(seed);;) {
    work_for(drawn(random, work_us / 4, work_us));
    std::this_thread::sleep_for(drawn(random, sleep_us / 4, sleep_us));
  }
}

[[noreturn]] void start_short_processes(unsigned seed) {
  for (Random random(seed);; std::this_thread::sleep_for(drawn(random, 2000, 20'000))) {
    if (const Duration time = drawn(random, 200, 3000); fork() == 0) {
      work_for(time);
      _exit(0);
    }
    wait(nullptr);
  }
}

// A second thread moves the first, whether that runs or waits.
[[noreturn]] void be_moved_about(unsigned seed) {
  std::thread([seed] {
    for (Random random(seed);; std::this_thread::sleep_for(drawn(random, 2000, 20'000))) {
      move_to_cpu(static_cast<int>(random() % 2), getpid());
    }
  }).detach();
  work_in_bursts(seed, 8000, 8000);
}

// Each pod is named after its load, and so are its tasks.
std::map<std::string, std::function<void()>> loads_for(Random& random) {
  const unsigned seed = random();
  std::map<std::string, std::function<void()>> loads = {
      {"poller", spin},
      {"sleeper", [=] { work_in_bursts(seed, 100, 3000); }},
      {"threads",
       [=] {
         use_both_cpus();
         in_threads(3 + (seed % 6), [=](unsigned i) { work_in_bursts(seed + i, 3000, 20'000); });
       }},
      {"forker",
       [=] {
         use_both_cpus();
         start_short_processes(seed);
       }},
      {"migrant", [=] { be_moved_about(seed); }},
      {"realtime", [=] {
         const sched_param priority{.sched_priority = 1};
         sched_setscheduler(0, SCHED_FIFO, &priority);
         in_threads(4, [=](unsigned i) { work_in_bursts(seed + i, 6000, 40'000); });
       }}};
  loads.erase(std::next(loads.begin(), static_cast<int>(random() % loads.size())));
  return loads;
}

double run_delay_of_threads(pid_t pid) {
  double seconds = 0;
  const std::string folder = fmt::format("/proc/{}/task", pid);
  for (const FolderEntry& thread : must(list_folder(folder))) {
    seconds +=
        std::stod(std::string(words(read_text(folder + "/" + thread.name + "/schedstat")).at(1))) /
        1e9;
  }
  return seconds;
}

void add_agents_account(Json pod, const std::string& unit, WaitComparison& comparison) {
  const auto seconds = [](Json number) { return std::stod(number.text()); };
  for (const auto& [cause, time] : pod["causes"].members()) {
    comparison.causes[std::string(cause)] = seconds(time);
  }
  comparison.waited = seconds(pod["waited_seconds"]);
  WaitComparison::Culprits& culprits = comparison.agent = {
      {pod["pod"].text(), comparison.causes["self"]},
      {kByIdle, comparison.causes["idle"]},
      {kByLimit, comparison.causes["own_limit"] + comparison.causes["parent_limit"]}};
  for (const Json culprit : pod["culprits"].items()) {
    const std::string other = culprit["unit"].text() == unit ? kHostHog : kTheRest;
    culprits[culprit["pod"] ? culprit["pod"].text() : other] += seconds(culprit["seconds"]);
  }
}

double sum_of(const WaitComparison::Culprits& culprits) {
  double sum = 1e-9;
  for (const auto& [name, seconds] : culprits) {
    sum += seconds;
  }
  return sum;
}

}  // namespace

CpuQuota::CpuQuota(const LiveNode& node, const std::string& cgroup, int percent) : node_(node) {
  if (node.layout().v1) {
    must(make_folders(twin_of(cgroup)));
  }
  for (std::size_t end = node.layout().cpuset.size(); !node.layout().v1 && end != std::string::npos;
       end = cgroup.find('/', end + 1)) {
    write_text(cgroup.substr(0, end) + "/cgroup.subtree_control", "+cpu");
  }
  write_text(twin_of(cgroup) + (node.layout().v1 ? "/cpu.cfs_quota_us" : "/cpu.max"),
             std::to_string(percent * 1000));
}

CpuQuota::~CpuQuota() {
  if (node_.layout().v1) {
    node_.remove_cgroup(twin_of(node_.top()));
  }
}

std::string CpuQuota::twin_of(const std::string& cgroup) const {
  const CgroupLayout& layout = node_.layout();
  return layout.v1 ? layout.folder_of("cpu") + cgroup.substr(layout.cpuset.size()) : cgroup;
}

void CpuQuota::enter(const std::string& container) const {
  must(make_folders(twin_of(container)));
  write_text(twin_of(container) + "/cgroup.procs", "0");
}

double CpuQuota::throttled_share(const std::string& cgroup) const {
  const std::string counts = read_text(twin_of(cgroup) + "/cpu.stat");
  return static_cast<double>(number_after(counts, "nr_throttled").value_or(0)) /
         static_cast<double>(number_after(counts, "nr_periods").value_or(0));
}

double WaitComparison::error_of(const Culprits& culprits) const {
  Culprits differences;
  for (const auto& [all, sign] : {std::pair{&culprits, 100}, {&trace, -100}}) {
    for (const auto& [name, seconds] : *all) {
      differences[name] += sign * seconds / sum_of(*all);
    }
  }
  double largest = 0;
  for (const auto& [name, points] : differences) {
    largest = std::max(largest, std::abs(points));
  }
  return largest;
}

std::string WaitComparison::str() const {
  std::string text =
      fmt::format("waited {:.4f} s; run delay {:.4f}; trace {:.4f}\n", waited, run_delay, traced);
  for (const auto& [name, seconds] : trace) {
    text +=
        fmt::format("  {:10} agent {:.4f}  trace {:.4f}\n", name, value_in(agent, name), seconds);
  }
  return text;
}

std::map<std::string, WaitComparison> compare_waits(unsigned seed, Limited limited) {
  Random random(seed);
  LiveNode node;
  auto loads = loads_for(random);
  std::map<std::string, std::string> cgroups;
  for (const auto& [name, load] : loads) {
    cgroups[name] = node.add_container(name);
  }
  // The limited pod is alone in its QoS class, which stands for any ancestor.
  const std::string group = node.top() + "/kubepods/burstable";
  const std::string pod = group + "/pod" + uid_of("limited");
  const std::string container = pod + "/" + id_of("limited", "app");
  std::optional<CpuQuota> quota;
  if (limited != Limited::kNothing) {
    node.name("limited", "app", id_of("limited", "app"));
    for (const std::string& folder : {group, pod, container}) {
      node.make_cgroup(folder);
    }
    quota.emplace(node, std::array{container, pod, group}.at(std::to_underlying(limited) - 1), 12);
    cgroups["limited"] = container;
    loads["limited"] = [&, threads = 1 + (random() % 3)] {
      quota->enter(container);
      in_threads(threads, [](unsigned) { spin(); });
    };
  }
  node.make_cgroup(cgroups[kHostHog] = node.top() + "/" + kHostHog);
  loads[kHostHog] = [seed] {
    use_both_cpus();
    work_in_bursts(seed, 20'000, 60'000);
  };

  const Agent agent(node.flags());
  const SchedTrace trace;
  std::map<std::string, Worker> workers;
  std::map<std::string, double> earlier_delays;
  for (const auto& [name, load] : loads) {
    const Worker& worker =
        workers.try_emplace(name, cgroups[name], static_cast<int>(random() % 2), name.c_str(), load)
            .first->second;
    earlier_delays[name] = to_seconds(worker.run_delay_outside());
  }
  std::this_thread::sleep_for(kMixLasts);
  for (const auto& [name, worker] : workers) {
    worker.pause();
  }
  std::this_thread::sleep_for(400ms);  // or an older sample would be served
  const TraceReplay replay = replay_trace(trace.finish(), "limited");
  std::ignore = agent.get("/metrics");
  std::this_thread::sleep_for(100ms);  // a request does not wait for a slow sample

  std::map<std::string, WaitComparison> comparisons;
  const Document answer = must(Document::parse(agent.get("/api/v1/waits").body));
  for (const Json one : answer["pods"].items()) {
    add_agents_account(one, node.unit(), comparisons[one["pod"].text()]);
  }
  workers.erase(kHostHog);
  for (const auto& [name, worker] : workers) {
    WaitComparison& comparison = comparisons[name];
    comparison.run_delay =
        name == "forker" ? 0 : run_delay_of_threads(worker.pid()) - earlier_delays[name];
    const auto add = [&](const WaitTable& table, double weight, WaitComparison::Culprits& to) {
      for (const auto& [culprit, seconds] : value_in(table, name)) {
        to[loads.contains(culprit) || culprit.starts_with('(') ? culprit : kTheRest] +=
            weight * seconds;
      }
    };
    add(replay.exact, 1, comparison.trace);
    // The run delay says how much of the doubtful time the kernel has counted.
    const double counted = (comparison.run_delay - sum_of(comparison.trace)) /
                           sum_of(value_in(replay.to_preempt, name));
    add(replay.to_preempt, comparison.run_delay > 0 ? std::clamp(counted, 0.0, 1.0) : 1,
        comparison.trace);
    comparison.traced = sum_of(comparison.trace);
    add(replay.by_last_task, 1, comparison.by_last_task);
    add(replay.by_whole_slice, 1, comparison.by_whole_slice);
  }
  return comparisons;
}

}  // namespace cpuwarden::test
