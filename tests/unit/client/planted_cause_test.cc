// For each row of the manual's table of causes, on a made-up node.
#include <random>

#include "agent/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/explained_scene.h"
#include "tests/support/scratch.h"

namespace cpuwarden::test {
namespace {

using Size = std::function<Duration(Duration least, Duration most)>;

struct Row {
  std::string_view cause;   // how the row begins
  std::string_view named;   // in the conclusion
  std::string_view remedy;  // in the advice or the command
  std::function<void(ExplainedScene&, const Size&)> plant;
  const char* pod = "dpdk";
};

Row stalled_by(std::string_view cause, const Culprit& culprit, std::string_view named,
               std::string_view remedy) {
  return {cause, named, remedy, [culprit](ExplainedScene& scene, const Size& size) {
            scene.stall_by(culprit, size(1s, 20s), size(Duration(100'000), 50ms));
          }};
}

std::vector<Row> rows_of_the_manual() {
  using enum UsedBy;
  return {
      {"An unpinned pod waits", "to pod default/etl", "CPU request",
       [](ExplainedScene& scene, const Size& size) {
         scene.wait_for("web", WaitCause::kPod, size(5s, 60s), "etl");
       },
       "web"},
      {"An unpinned pod reaches", "to its own CPU limit", "Raise its CPU limit",
       [](ExplainedScene& scene, const Size& size) {
         scene.wait_for("web", WaitCause::kOwnLimit, size(1s, 20s));
       },
       "web"},
      {"The pod has more busy threads", "its own other threads", "fewer threads",
       [](ExplainedScene& scene, const Size& size) {
         scene.wait_for("dpdk", WaitCause::kSelf, size(20s, 60s));
       }},
      stalled_by("Another pod runs", {.name = "hog", .by = kPod, .origin = "default/web"},
                 "hog (pod default/web)", "cpuset_drift"),
      {"The pod is not pinned", "dpdk", "kubectl",
       [](ExplainedScene& scene, const Size& size) {
         scene.pin("twin", "2-3")
             .stalls[2]
             .culprits.push_back(
                 {{.name = "twin", .by = kPod, .origin = "default/twin"}, {2}, size(1s, 30s)});
       }},
      stalled_by("A host service", {.name = "backup", .by = kHost, .origin = "backup.service"},
                 "backup (backup.service)", "backup.service AllowedCPUs"),
      stalled_by("An exec probe", {.name = "curl", .by = kOwner, .origin = "default/dpdk"},
                 "curl (exec'd into the pod)", "exec probes"),
      stalled_by("A kernel worker",
                 {.name = "kworker/u16:2", .by = kKernel, .function = "wb_workfn"}, "wb_workfn",
                 "workqueue/cpumask"),
      stalled_by("A device interrupts", {.cause = Cause::kIrq, .name = "eth0", .irq = 24}, "IRQ 24",
                 "for irq in 24;"),
      stalled_by("The timer ticks", {.cause = Cause::kTimer, .name = "local_timer"},
                 "the timer interrupt", "nohz_full"),
      stalled_by("Another CPU sends",
                 {.cause = Cause::kIpi, .name = "flush_tlb_func", .sender = "gc"}, "from gc",
                 "the thread gc"),
      stalled_by("A profiler", {.cause = Cause::kNmi, .name = "perf_event_nmi_handler"}, "NMI",
                 "nmi_watchdog"),
      stalled_by("The CFS quota", {.cause = Cause::kThrottle, .name = "cfs_quota"}, "the CFS quota",
                 "cpuCFSQuota"),
      stalled_by("The kernel pauses", {.cause = Cause::kThrottle, .name = "rt_throttling"},
                 "real-time throttling", "sched_rt_runtime_us"),
      stalled_by("The pod touches", {.cause = Cause::kOwnMemory, .name = "page_faults"},
                 "its own page faults", "mlockall"),
      stalled_by("The pod has to reclaim", {.cause = Cause::kOwnMemory, .name = "reclaim"},
                 "memory reclaim", "memory limit"),
      stalled_by("The pod waits for compaction", {.cause = Cause::kOwnMemory, .name = "compaction"},
                 "memory compaction", "defrag"),
      {"The CPU wakes slowly", "the wake-up from idle", "idle states",
       [](ExplainedScene& scene, const Size& size) {
         scene.settings.stall_budget = Duration(500'000);
         scene.stall_by({.name = "idle", .by = kIdle}, size(10ms, 1s),
                        size(Duration(600'000), 2ms));
       }},
      {"The core's other thread", "shares a core", "full-pcpus-only",
       [](ExplainedScene& scene, const Size& size) {
         scene.give_poller("2");
         scene.audit();
         scene.loads[3] = {{kPod, to_seconds(size(200ms, 1s))}};
       }},
      {"The CPU runs at a low", "EPP saves power", "--correct epp",
       [](ExplainedScene& scene, const Size& /*size*/) {
         scene.set_epp("2-3", "balance_power").settings.epp = {.exclusive = "performance",
                                                               .shared = "balance_power"};
       }},
      {"Memory is on another", "is remote", "Static memory policy",
       [](ExplainedScene& scene, const Size& size) {
         scene.details("dpdk").anonymous[1] = size(200ms, 2s) / 1ms * kMi;
       }},
      {"The hypervisor", "the hypervisor", "virtual CPUs",
       [](ExplainedScene& scene, const Size& size) {
         scene.interrupts[2].time["steal"] += size(1s, 5s);
       }}};
}

// Any node has some of these, and none of them does harm.
void plant_small_causes(ExplainedScene& scene, const Size& size) {
  using enum UsedBy;
  for (const Culprit& culprit :
       {Culprit{.cause = Cause::kSoftirq, .name = "RCU"},
        {.cause = Cause::kIrq, .name = "nvme0q3", .irq = 71},
        {.name = "kworker/2:1", .by = kKernel, .function = "vmstat_update"},
        {.name = "kubelet", .by = kHost, .origin = "kubelet.service"}}) {
    scene.stall_by(culprit, size(1ms, 250ms), size(Duration(100'000), Duration(450'000)));
  }
  scene.intrude(kHost, size(1s, 13s), size(1ms, 1s));  // mostly while the pod sleeps
  for (const WaitCause cause : {WaitCause::kHost, WaitCause::kKernel, WaitCause::kSelf}) {
    scene.wait_for("web", cause, size(1ms, 500ms));
  }
}

TEST(PlantedCause, TheVerdictNamesItAmongSmallOnesAndGivesItsOwnRemedy) {
  for (const Row& row : rows_of_the_manual()) {
    std::string misses;
    for (unsigned seed = 0; seed < 20; ++seed) {
      std::mt19937 random(seed);
      const Size size = [&](Duration least, Duration most) {
        return Duration(std::uniform_int_distribution(least.count(), most.count())(random));
      };
      ExplainedScene scene;
      scene.isolation = {{.nmi_watchdog = "1", .huge_page_defrag = "always"}};
      scene.isolation.irqs = {{{.number = 24, .cpus = {2}, .allowed = {2}}}, ""};
      scene.isolation.workqueue = {scene.topology.online, ""};
      scene.isolation.rt_runtime = {"950000", ""};
      scene.audit();
      row.plant(scene, size);
      plant_small_causes(scene, size);
      const Diagnosis& found = scene.explain(row.pod);
      if (!found.conclusion.starts_with("Likeliest cause") ||
          !found.conclusion.contains(row.named) || !found.remedy.text().contains(row.remedy)) {
        misses += fmt::format("seed {}: {} {}\n", seed, found.conclusion, found.remedy.text());
      }
    }
    EXPECT_EQ(misses, "") << row.cause;
  }
}

TEST(PlantedCause, SmallOnesAloneExplainNothing) {
  ExplainedScene scene;
  scene.audit().audit();
  plant_small_causes(scene, [](Duration /*least*/, Duration most) { return most; });
  for (const char* pod : {"dpdk", "web"}) {
    EXPECT_TRUE(scene.explain(pod).conclusion.starts_with("Nothing explains it"))
        << scene.diagnosis.conclusion;
  }
}

TEST(PlantedCause, EveryRowOfTheManualHasOne) {
  const std::string manual = read_text(CPUWARDEN_SOURCE "/docs/jitter.md");
  const std::vector<Row> rows = rows_of_the_manual();
  std::size_t count = 0;
  for (std::string_view line : split(manual, '\n')) {
    if (strip_prefix(line, "| ") && !line.starts_with("cause |")) {
      ++count;
      EXPECT_TRUE(std::ranges::any_of(rows, [&](const Row& row) {
        return line.starts_with(row.cause);
      })) << line;
    }
  }
  EXPECT_EQ(count, rows.size());
}

}  // namespace
}  // namespace cpuwarden::test
