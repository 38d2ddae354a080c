#include "tests/support/planted_causes.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <list>
#include <random>
#include <thread>

#include "agent/io/file.h"
#include "tests/support/agent.h"
#include "tests/support/must.h"
#include "tests/support/wait_mix.h"

namespace cpuwarden::test {
namespace {

struct Stage {
  LiveNode node;
  std::string container = node.add_container("victim");
  std::string etl = node.add_container("etl");
  Duration burst{};
  std::optional<CpuQuota> quota;
  std::optional<MemoryLimit> memory;
  std::list<Worker> workers;

  void run_victim(const std::function<void()>& work = spin) {
    workers.emplace_back(container, kPinnedCpu, "victim", work);
  }
  void run_bursts(const std::string& cgroup, const char* name, Duration length, Duration pause) {
    workers.emplace_back(cgroup, kPinnedCpu, name, [=] {
      const sched_param priority{.sched_priority = 1};
      sched_setscheduler(0, SCHED_FIFO, &priority);
      while (true) {
        std::this_thread::sleep_for(pause);
        spin_for(length);
      }
    });
  }
  void run_with(const std::string& cgroup) {
    run_victim();
    run_bursts(cgroup, "guilty", burst, 3 * burst);
  }
  void run_limited() {
    quota.emplace(node, container, 60);
    run_victim([this] {
      quota->enter(container);
      spin();
    });
  }
};

struct Plant {
  std::string name;
  bool is_pinned;
  std::string culprit;  // a part of the verdict's
  void (*plant)(Stage&);
};

const std::vector<Plant>& plants() {
  static const std::vector<Plant> kPlants = {
      {"host_service", true, "guilty (cpuwarden-test",
       [](Stage& stage) { stage.run_with(stage.node.top()); }},
      {"another_pod", true, "guilty (pod default/etl)",
       [](Stage& stage) { stage.run_with(stage.etl); }},
      {"exec_probe", true, "guilty (exec'd into the pod)",
       [](Stage& stage) { stage.run_with(stage.container); }},
      {"cfs_quota", true, "the CFS quota", [](Stage& stage) { stage.run_limited(); }},
      {"page_faults", true, "its own page faults",
       [](Stage& stage) {
         stage.run_victim([&] {
           while (true) {
             touch_new_memory(64 * kMebibyte);
             spin_for(stage.burst);
           }
         });
       }},
      {"reclaim", true, "its own memory reclaim",
       [](Stage& stage) {
         stage.memory.emplace(stage.node, stage.container);
         stage.run_victim([&] { stage.memory->read_past_it(); });
       }},
      {"noisy_neighbour", false, "pod default/etl",
       [](Stage& stage) { stage.run_with(stage.etl); }},
      {"own_limit", false, "its own CPU limit", [](Stage& stage) { stage.run_limited(); }}};
  return kPlants;
}

}  // namespace

void touch_new_memory(std::size_t bytes) {
  auto* memory = static_cast<char*>(
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  for (std::size_t at = 0; at < bytes; at += 4096) {
    memory[at] = 1;
  }
  munmap(memory, bytes);
}

MemoryLimit::MemoryLimit(const LiveNode& node, const std::string& container)
    : node_(node),
      folder_(node.layout().v1 ? node.layout().folder_of("memory") + "/" + node.unit()
                               : container) {
  must(make_folders(folder_));
  for (std::size_t end = node.layout().cpuset.size(); !node.layout().v1 && end != std::string::npos;
       end = container.find('/', end + 1)) {
    write_text(container.substr(0, end) + "/cgroup.subtree_control", "+memory");
  }
  write_text(folder_ + (node.layout().v1 ? "/memory.limit_in_bytes" : "/memory.max"), "32M");
}

MemoryLimit::~MemoryLimit() {
  if (node_.layout().v1) {
    node_.remove_cgroup(folder_);
  }
}

// The holes of a file on a disk are read as new pages of the cache, with no I/O.
void MemoryLimit::read_past_it() const {
  write_text(folder_ + "/cgroup.procs", "0");
  const UniqueFd file(open("/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  std::ignore = ftruncate(file.get(), 1024 * kMebibyte);
  posix_fadvise(file.get(), 0, 0, POSIX_FADV_RANDOM);
  char byte = 0;
  for (std::size_t at = 0;; at = (at + 4096) % (1024 * kMebibyte)) {
    std::ignore = pread(file.get(), &byte, 1, static_cast<off_t>(at));
  }
}

std::vector<std::string> plantable_causes() {
  std::vector<std::string> names;
  std::ranges::transform(plants(), std::back_inserter(names), &Plant::name);
  return names;
}

std::string miss_of_planted(const std::string& cause, unsigned seed) {
  const Plant& plant = *std::ranges::find(plants(), cause, &Plant::name);
  std::mt19937 random(seed);
  const auto drawn = [&](int least_us, int most_us) {
    return std::chrono::microseconds(std::uniform_int_distribution(least_us, most_us)(random));
  };
  Stage stage;
  stage.burst = drawn(200, 30'000);
  if (plant.is_pinned) {
    stage.node.assign("victim", {kPinnedCpu});
  }
  move_to_cpu(0);
  const Agent agent(stage.node.flags() + Arguments{"--grace", "0"});
  plant.plant(stage);
  // One takes the CPU often and briefly. The other takes it seldom, for longer than the cause may.
  stage.run_bursts(stage.node.add_container("chatty"), "chatty", drawn(10, 50), drawn(2000, 5000));
  stage.run_bursts(stage.node.add_container("rare"), "rare", drawn(1000, 8000),
                   drawn(400'000, 800'000));
  std::this_thread::sleep_for(1200ms);
  const Document answer = must(Document::parse(agent.get("/api/v1/pods/default/victim").body));
  const Json verdict = answer["pod"]["lost_time"];
  return verdict["harms"].boolean() == true && verdict["culprit"].text().contains(plant.culprit)
             ? ""
             : verdict.dump();
}

}  // namespace cpuwarden::test
