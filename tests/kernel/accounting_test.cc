// The real programs against the kernel's own accounts.
#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include <thread>

#include "agent/base/lookup.h"
#include "agent/node/derive/derive.h"
#include "agent/sources/cgroups/pod_cgroups.h"
#include "agent/sources/host/interrupts.h"
#include "agent/sources/host/procfs.h"
#include "agent/tracing/tracer.h"
#include "tests/support/expect.h"
#include "tests/support/live_node.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

Instant now() { return std::chrono::steady_clock::now(); }

// Time on a CPU that some kernels don't charge to the running task.
Duration time_not_charged() {
  const auto time =
      must(InterruptReader(HostPaths::under("/")).read({kPinnedCpu}))[kPinnedCpu].time;
  return value_in(time, "irq") + value_in(time, "softirq") + value_in(time, "steal");
}

class Accounting : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
    node = std::make_unique<LiveNode>(GetParam());
    tree = std::make_unique<CgroupTree>(GetParam());
    sched_getaffinity(0, sizeof(affinity_), &affinity_);
    move_to_cpu(0);
  }

  void TearDown() override { sched_setaffinity(0, sizeof(affinity_), &affinity_); }

  void start(std::uint32_t slots = 2048) {
    tracer = must(Tracer::start(*tree, slots));
    not_charged_ = time_not_charged();
    catch_up();
  }

  std::string add_container(const std::string& pod, const std::string& instance = "app") {
    scene.names.pods[uid_of(pod)] = {.ns = "default", .name = pod};
    scene.names.containers[id_of(pod, instance)] = "app";
    std::string folder = node->add_container(pod, instance);
    if (tracer) {
      catch_up();
    }
    return folder;
  }

  void catch_up() {
    tree->apply(tracer->take_events(now()));
    scene.now.monotonic = now();
    EXPECT_NE(read_pod_cgroups(*tree, scene.cgroups).state, SourceState::kError);
    derive(scene);
    tracer->follow(*tree, scene);
  }

  Usage usage() {
    tracer->sample(scene, now());
    return tracer->observation(scene.topology.online).usage;
  }

  RunTime time_of(const std::string& pod) {
    return value_in(usage().containers, ContainerName{{"default", pod}, "app"});
  }

  Duration cpu_time(UsedBy by) {
    return usage().cpus.at(kPinnedCpu).time.at(std::to_underlying(by));
  }

  void expect_within_2_percent(Duration measured, Duration least, Duration most) {
    EXPECT_GE(to_seconds(measured), 0.98 * to_seconds(least));
    EXPECT_LE(to_seconds(measured), 1.02 * to_seconds(most + time_not_charged() - not_charged_));
  }

  void expect_within_2_percent(Duration measured, Duration kernels) {
    expect_within_2_percent(measured, kernels, kernels);
  }

  static void await_run_time(const Worker& worker, Duration time) {
    ASSERT_TRUE(eventually([&] { return worker.run_time() >= time; }));
  }

  std::unique_ptr<LiveNode> node;
  std::unique_ptr<CgroupTree> tree;
  std::unique_ptr<Tracer> tracer;
  Scene scene;

 private:
  cpu_set_t affinity_{};
  Duration not_charged_{};
};

void poll_in_real_time() {
  const sched_param priority{.sched_priority = 1};
  sched_setscheduler(0, SCHED_FIFO, &priority);
  spin();
}

TEST_P(Accounting, RunTimeAndDelayOfRivalContainersMatchTheKernels) {
  start();
  const Worker first(add_container("first"), kPinnedCpu, "first", spin);
  const Worker second(add_container("second"), kPinnedCpu, "second", spin);
  await_run_time(second, 1s);
  first.pause();
  second.pause();
  expect_within_2_percent(time_of("first").by_numa_node.at(0), first.run_time());
  expect_within_2_percent(time_of("second").by_numa_node.at(0), second.run_time());
  EXPECT_NEAR(to_seconds(time_of("first").delay), to_seconds(first.run_delay()),
              0.05 * to_seconds(first.run_delay()));
}

TEST_P(Accounting, RunDelayCountsTheWaitsBeforeAMigration) {
  start();
  const std::string folder = add_container("rivals");
  const Worker on_first(folder, 0, "rival", spin);
  const Worker on_second(folder, kPinnedCpu, "rival", spin);
  const Worker moved(add_container("moved"), 0, "moved", spin);
  // With a rival on each CPU it is often waiting when it is moved.
  for (int move = 0; move < 1000; ++move) {
    usleep(1000);
    move_to_cpu(move % 2 == 0 ? kPinnedCpu : 0, moved.pid());
  }
  moved.pause();
  expect_within_2_percent(time_of("moved").delay, moved.run_delay());
}

TEST_P(Accounting, ManyShortSlicesMatchTheKernel) {
  start();
  const Worker worker(add_container("bursty"), kPinnedCpu, "bursty", [] {
    while (true) {
      spin_for(Duration(300'000));
      usleep(100);
    }
  });
  await_run_time(worker, 1s);
  worker.pause();
  expect_within_2_percent(time_of("bursty").by_numa_node.at(0), worker.run_time());
}

TEST_P(Accounting, APollerThatBeganEarlierIsCountedWhileItRuns) {
  const Worker poller(add_container("dpdk"), kPinnedCpu, "poller", poll_in_real_time);
  await_run_time(poller, 50ms);
  start();
  // The poller goes on while the test waits for its own CPU, so the kernel is asked on both sides
  // of each reading of ours.
  struct Reading {
    Duration kernels_before, ours, kernels_after;
  };
  const auto read = [&] {
    return Reading{poller.run_time(), time_of("dpdk").by_numa_node[0], poller.run_time()};
  };
  const Reading first = read();
  const auto expect_growth_to_match = [&](const Reading& next) {
    expect_within_2_percent(next.ours - first.ours, next.kernels_before - first.kernels_after,
                            next.kernels_after - first.kernels_before);
  };
  for (int step = 1; step <= 3; ++step) {
    await_run_time(poller, first.kernels_after + step * 600ms);
    expect_growth_to_match(read());
  }
  poller.pause();  // the slice now ends, and must not be counted again
  expect_growth_to_match(read());
}

TEST_P(Accounting, AChildCgroupCountsForItsContainerBeforeTheAgentHasSeenIt) {
  start();
  const std::string child = add_container("nested") + "/child";
  node->make_cgroup(child);
  const Worker worker(child, kPinnedCpu, "nested", spin);
  await_run_time(worker, 500ms);
  worker.pause();
  expect_within_2_percent(time_of("nested").by_numa_node.at(0), worker.run_time());
}

TEST_P(Accounting, ANewCgroupAtTheAddressOfARemovedOneCountsForItsOwnContainer) {
  start();
  const std::string first = add_container("first");
  const std::string second = add_container("second");
  // It takes many, since the old and the new cgroup must also meet in one place of the cache.
  const auto run_in_new_children = [&](const std::string& container) {
    for (int turn = 0; turn < 40; ++turn) {
      node->make_cgroup(container + "/child");
      await_run_time(Worker(container + "/child", kPinnedCpu, "nested", spin), 1ms);
      node->remove_cgroup(container + "/child");
      std::this_thread::sleep_for(60ms);  // lets the kernel free it, and so reuse its memory
    }
  };
  run_in_new_children(first);
  const Duration before = time_of("first").by_numa_node.at(0);
  run_in_new_children(second);
  EXPECT_EQ(time_of("first").by_numa_node.at(0), before);
  EXPECT_GE(time_of("second").by_numa_node.at(0), 40ms);
}

TEST_P(Accounting, ARestartedContainerContinuesItsSeries) {
  start();
  Duration total{};
  for (const std::string instance : {"one", "two"}) {
    const std::string folder = add_container("crasher", instance);
    {
      const Worker worker(folder, kPinnedCpu, "crasher", spin);
      await_run_time(worker, 500ms);
      worker.end();
      total += worker.run_time();
    }
    node->remove_cgroup(folder);
    catch_up();
  }
  expect_within_2_percent(time_of("crasher").by_numa_node.at(0), total);
}

TEST_P(Accounting, TheOwnerIsToldFromOtherPodsAndIsNoIntruder) {
  scene.assign("dpdk", "1");
  start();
  const Worker owner(add_container("dpdk"), kPinnedCpu, "poller", spin);
  const Worker other(add_container("web"), kPinnedCpu, "hog", spin);
  await_run_time(other, 500ms);
  other.pause();
  owner.pause();
  expect_within_2_percent(cpu_time(UsedBy::kOwner), owner.run_time());
  EXPECT_GT(usage().cpus.at(kPinnedCpu).preemptions.at(UsedBy::kPod), 0U);
  Duration intruded{};
  for (const Intrusion& intrusion : tracer->intrusions()) {
    EXPECT_NE(intrusion.account.pod_uid, uid_of("dpdk"));
    if (intrusion.account.pod_uid == uid_of("web")) {
      EXPECT_EQ(intrusion.process, "hog");
      intruded += intrusion.total;
    }
  }
  expect_within_2_percent(intruded, other.run_time());
}

TEST_P(Accounting, AnIntruderThatNeverLeavesIsSeen) {
  scene.assign("dpdk", "1");
  add_container("dpdk");
  start();
  const Worker hog(node->top(), kPinnedCpu, "squatter", poll_in_real_time);
  await_run_time(hog, 300ms);
  usage();
  Duration stayed{};
  for (const Intrusion& intrusion : tracer->intrusions()) {
    if (intrusion.process == "squatter" && intrusion.account.unit == node->unit()) {
      stayed += intrusion.total;
    }
  }
  EXPECT_GE(stayed, 290ms);
}

TEST_P(Accounting, AnIntruderIsKeptThoughNobodyAsksForCounters) {
  scene.assign("dpdk", "1");
  add_container("dpdk");
  start();
  const Worker early(node->top(), kPinnedCpu, "visitor", spin);
  await_run_time(early, 200ms);
  early.pause();
  // Two periods on, the kernel has used both tables again for the same name.
  const Worker late(node->top(), kPinnedCpu, "visitor", [] {
    while (true) {
      usleep(100'000);
    }
  });
  for (const Instant end = now() + Duration(2LL << CW_PERIOD_SHIFT) + 500ms; now() < end;) {
    std::this_thread::sleep_until(std::min(end, now() + Tracer::kReadInterval));
    catch_up();
  }
  usage();
  Duration stayed{};
  for (const Intrusion& intrusion : tracer->intrusions()) {
    stayed += intrusion.process == "visitor" ? intrusion.total : 0s;
  }
  EXPECT_GE(stayed, 190ms);
}

TEST_P(Accounting, OverflowIsCountedAndGoesToUnknown) {
  start(16);
  for (int i = 0; i < 10; ++i) {
    add_container(fmt::format("filler-{}", i));
  }
  const Worker worker(add_container("late"), kPinnedCpu, "late", spin);
  await_run_time(worker, 500ms);
  worker.pause();
  EXPECT_GT(tracer->observation({}).cgroups_overflowed, 0U);
  EXPECT_GE(to_seconds(cpu_time(UsedBy::kUnknown)), 0.98 * to_seconds(worker.run_time()));
}

TEST_P(Accounting, AReusedSlotStartsFromZero) {
  start();
  {
    const Worker worker(add_container("old"), kPinnedCpu, "old", spin);
    await_run_time(worker, 200ms);
  }
  const std::size_t used = tracer->observation({}).slots_used;
  node->remove_cgroup(node->pod_folder("old"));
  catch_up();
  usage();
  tracer->sample(scene, now() + 21s);  // past the wait before a slot is handed on
  EXPECT_EQ(tracer->observation({}).slots_used, used - 2);

  const Worker worker(add_container("new"), kPinnedCpu, "new", spin);
  await_run_time(worker, 500ms);
  worker.pause();
  expect_within_2_percent(time_of("new").by_numa_node.at(0), worker.run_time());
}

TEST_P(Accounting, ANewPodAndItsContainerWakeTheAgent) {
  add_container("first");
  scene.settings.grace = 30s;
  start();
  const auto is_woken_by = [&](const std::string& cgroup) {
    pollfd events{.fd = tracer->event_fd(), .events = POLLIN};
    poll(&events, 1, 0);  // which clears the last wake-up
    node->make_cgroup(cgroup);
    return poll(&events, 1, 200) == 1;
  };
  EXPECT_TRUE(is_woken_by(node->pod_folder("web")));
  catch_up();
  EXPECT_TRUE(is_woken_by(node->pod_folder("web") + "/" + id_of("web")));
  catch_up();
  EXPECT_EQ(scene.cgroups.at(uid_of("web")).containers.size(), 1U);
}

TEST(AccountMap, ErasingSeveralGoesOnPastThoseThatItLacks) {
  NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
  const auto programs = must(BpfPrograms::load({.slots = 64}));
  for (const std::uint64_t cgroup : {2, 3, 5, 7}) {
    ASSERT_TRUE(programs->set_account(cgroup, {}));
  }
  programs->erase_accounts(std::to_array<std::uint64_t>({1, 2, 4, 6, 5, 7, 8}));
  EXPECT_EQ(programs->account_keys(), std::vector<std::uint64_t>{3});
}

TEST_P(Accounting, AScanFindsWhatChangedDeepInTheTree) {
  const std::string container = add_container("web");
  const auto key_of_child = [&] {
    tree->scan();
    for (const auto& [key, cgroup] : tree->nodes()) {
      if (cgroup->path.ends_with(id_of("web") + "/child")) {
        return key;
      }
    }
    return CgroupKey{};
  };
  EXPECT_EQ(key_of_child(), 0U);
  node->make_cgroup(container + "/child");
  const CgroupKey first = key_of_child();
  EXPECT_NE(first, 0U);

  node->remove_cgroup(container + "/child");
  node->make_cgroup(container + "/child");  // so no link count changes
  EXPECT_NE(key_of_child(), first);
  EXPECT_NE(key_of_child(), 0U);

  node->remove_cgroup(container + "/child");
  EXPECT_EQ(key_of_child(), 0U);
}

INSTANTIATE_TEST_SUITE_P(Cgroups, Accounting, testing::ValuesIn(cgroup_roots()),
                         [](const auto& root) { return root.index == 0 ? "Mounted" : "Unified"; });

}  // namespace
}  // namespace cpuwarden::test
