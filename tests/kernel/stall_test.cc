// The stall recorder on the real kernel, against a poller that times its own gaps.
#include <sched.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <thread>

#include "agent/base/text.h"
#include "agent/history/search.h"
#include "agent/io/clock.h"
#include "agent/tracing/stalls/stall_programs.h"
#include "exporters/http/sample_request.h"
#include "slow_handlers.skel.h"
#include "tests/support/agent.h"
#include "tests/support/expect.h"
#include "tests/support/gap_log.h"
#include "tests/support/live_node.h"

namespace cpuwarden::test {
namespace {

constexpr int kBursts = 20;
constexpr Duration kSlowHandler = 3ms;

using Moments = std::vector<WallTime>;

void run_in_real_time() {
  const sched_param priority{.sched_priority = 1};
  sched_setscheduler(0, SCHED_FIFO, &priority);
}

class Stalls : public testing::Test {
 protected:
  void SetUp() override {
    NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
    node = std::make_unique<LiveNode>();
    node->assign("dpdk", {kPinnedCpu});
    container = node->add_container("dpdk");
    move_to_cpu(0);
    start_agent();
  }

  void start_agent() {
    agent.emplace(node->flags() + Arguments{"--grace", "0"});
    ASSERT_TRUE(eventually([&] { return agent->metric("cpu_stalls_total").has_value(); }))
        << agent->err();
  }

  void start_poller(const std::function<void()>& first = [] {}) {
    poller.emplace(container, kPinnedCpu, "poller", [&] {
      first();
      gaps->poll(Duration(50'000));
    });
    std::this_thread::sleep_for(200ms);
  }

  // A host task takes the CPU this often. Returns a moment late in each burst.
  Moments burst(Duration length, const char* name = "burst") {
    const auto middles = share_with_workers<GapLog>();
    const Worker host_task(node->top(), kPinnedCpu, name, [&] {
      run_in_real_time();
      for (int i = 0; i < kBursts; ++i) {
        std::this_thread::sleep_for(60ms);
        const WallTime start = read_clocks().wall;
        spin_for(length);
        middles->add({start + (3 * length / 4), length});
      }
      pause();
    });
    EXPECT_TRUE(eventually([&] { return middles->all().size() == kBursts; }));
    Moments moments;
    std::ranges::transform(middles->all(), std::back_inserter(moments), &Gap::start);
    return moments;
  }

  FoundStalls recorded() {
    std::this_thread::sleep_for(300ms);  // a younger sample would be served again
    return from_history<FoundStalls>(
        must(Document::parse(agent->get("/api/v1/stalls?limit=10000").body)).root());
  }

  // For each moment, the poller's gap then must have a record that fits, and that `is_right`.
  void expect_19_of_20(const Moments& moments,
                       const std::function<bool(const Stall&, std::size_t)>& is_right) {
    const std::vector<Stall> stalls = recorded().stalls;
    const std::vector<Gap> witnessed = gaps->all();
    int right = 0;
    std::string table;
    for (std::size_t i = 0; i < moments.size(); ++i) {
      const WallTime moment = moments[i];
      const auto gap = std::ranges::find_if(witnessed, [&](const Gap& one) {
        return one.start <= moment && moment <= one.start + one.length;
      });
      const auto stall = std::ranges::find_if(stalls, [&](const Stall& one) {
        return one.time <= moment && moment <= one.time + one.length;
      });
      table += fmt::format("{} {}\n",
                           gap == witnessed.end()
                               ? "no gap"
                               : rfc3339(gap->start, 6) + " " + format_duration(gap->length),
                           stall == stalls.end() ? "no record" : to_wire(*stall).str());
      right += gap != witnessed.end() && stall != stalls.end() && is_right(*stall, i) &&
                       stall->pod.name == "dpdk" && stall->cpu == kPinnedCpu &&
                       std::chrono::abs(stall->time - gap->start) <= 1ms &&
                       std::chrono::abs(stall->length - gap->length) <= gap->length / 10
                   ? 1
                   : 0;
    }
    EXPECT_EQ(moments.size(), kBursts);
    EXPECT_GE(right, kBursts - 1) << table;
  }

  Finished command(const Arguments& arguments) {
    return run(Arguments{cpuwarden_binary()} + arguments + Arguments{"--agent", agent->address()});
  }

  std::unique_ptr<LiveNode> node;
  std::string container;
  std::optional<Agent> agent;
  std::shared_ptr<GapLog> gaps = share_with_workers<GapLog>();
  std::optional<Worker> poller;
};

class SlowHandlers {
 public:
  using Programs = decltype(slow_handlers_bpf::progs);

  explicit SlowHandlers(bpf_program* Programs::* program) {
    skeleton_->rodata->slowed_cpu = kPinnedCpu;
    skeleton_->rodata->delay_ns = kSlowHandler.count();
    bpf_program__set_autoload(skeleton_->progs.*program, true);
    if (slow_handlers_bpf::load(skeleton_.get()) != 0 ||
        slow_handlers_bpf::attach(skeleton_.get()) != 0) {
      throw std::runtime_error("cannot load the test's BPF program");
    }
  }

  // Slows the next handler after `trigger` begins. Returns the middle of that time. It may take
  // several tries: KVM flushes the TLB of a virtual CPU that is not running with no IPI.
  WallTime slow_one(const std::function<void()>& trigger) const {
    std::atomic_ref(skeleton_->bss->is_armed) = 1;
    eventually([&] {
      trigger();
      return std::atomic_ref(skeleton_->bss->is_armed) == 0;
    });
    const Now now = read_clocks();
    return now.wall - (now.monotonic - Instant(Duration(skeleton_->bss->slowed_at_ns))) +
           (kSlowHandler / 2);
  }

  [[nodiscard]] std::uint64_t argument() const { return skeleton_->bss->slowed_argument; }

 private:
  std::unique_ptr<slow_handlers_bpf, void (*)(slow_handlers_bpf*)> skeleton_{
      slow_handlers_bpf::open(), slow_handlers_bpf::destroy};
};

bool kernel_hides(const std::string& part) {
  return std::ranges::count(StallPrograms::unseen_on_this_kernel(), part) > 0;
}

TEST_F(Stalls, AHostTasksBurstsHaveTheirNameStartAndLength) {
  start_poller();
  expect_19_of_20(burst(Duration(4'800'000)), [&](const Stall& stall, std::size_t) {
    return stall.culprit.cause == Cause::kTask && stall.culprit.name == "burst" &&
           stall.culprit.origin == node->unit();
  });
  EXPECT_NEAR(agent->metric("pod_stall_culprit_seconds_total", {R"(culprit="burst")"}).value_or(0),
              0.096, 0.04);
  EXPECT_GE(agent->metric("pod_stall_duration_seconds_count"), kBursts);
}

TEST_F(Stalls, AWaitAfterAWakeUpCountsFromTheWakeUp) {
  poller.emplace(container, kPinnedCpu, "sleeper", [&] {
    setpriority(PRIO_PROCESS, 0, -20);
    while (true) {
      const WallTime due = read_clocks().wall + 4ms;
      std::this_thread::sleep_until(due);
      gaps->add({due, read_clocks().wall - due});
    }
  });
  expect_19_of_20(burst(20ms),
                  [](const Stall& stall, std::size_t) { return stall.culprit.name == "burst"; });
}

TEST_F(Stalls, SoftirqsHaveTheirNameStartAndLength) {
  start_poller();
  const SlowHandlers handlers(&SlowHandlers::Programs::slow_softirq);
  const std::string table = read_text("/proc/softirqs");
  Moments moments;
  Arguments names;
  for (int i = 0; i < kBursts; ++i) {
    moments.push_back(handlers.slow_one([] {}));
    names.emplace_back(trim(split(split(table, '\n').at(handlers.argument() + 1), ':').front()));
    std::this_thread::sleep_for(20ms);
  }
  expect_19_of_20(moments, [&](const Stall& stall, std::size_t i) {
    return stall.culprit.cause == Cause::kSoftirq && stall.culprit.name == names.at(i);
  });
}

TEST_F(Stalls, TlbShootdownsHaveTheirSenderStartAndLength) {
  if (kernel_hides("IPIs' senders") || kernel_hides("ipi")) {
    GTEST_SKIP() << "the kernel has no tracepoints for the senders of IPIs";
  }
  const SlowHandlers handlers(&SlowHandlers::Programs::slow_ipi);
  const auto middles = share_with_workers<GapLog>();
  start_poller([&] {
    std::thread([&] {
      move_to_cpu(0);
      pthread_setname_np(pthread_self(), "unmapper");
      for (int i = 0; i < kBursts; ++i) {
        std::this_thread::sleep_for(30ms);
        middles->add({handlers.slow_one([] { share_with_workers<int>().reset(); }), kSlowHandler});
      }
      pause();
    }).detach();
  });
  ASSERT_TRUE(eventually([&] { return middles->all().size() == kBursts; }));
  Moments moments;
  std::ranges::transform(middles->all(), std::back_inserter(moments), &Gap::start);
  expect_19_of_20(moments, [&](const Stall& stall, std::size_t) {
    return stall.culprit.cause == Cause::kIpi && stall.culprit.name.contains("tlb") &&
           stall.culprit.sender == "unmapper" && stall.culprit.origin == "default/dpdk" &&
           stall.pid == poller->pid();
  });
}

TEST_F(Stalls, ThrottlingHasItsStartAndLength) {
  const CgroupLayout& layout = node->layout();
  const std::string quota = layout.v1 ? layout.folder_of("cpu") + "/" + node->unit() : container;
  start_poller();
  if (layout.v1) {
    must(make_folders(quota));
    write_text(quota + "/cgroup.procs", std::to_string(poller->pid()));
  } else {
    for (const std::string& parent :
         {node->top(), node->top() + "/kubepods", node->pod_folder("dpdk")}) {
      write_text(parent + "/cgroup.subtree_control", "+cpu");
    }
  }
  write_text(quota + (layout.v1 ? "/cpu.cfs_quota_us" : "/cpu.max"), "50000");
  const WallTime start = read_clocks().wall + 200ms;
  Moments moments;
  eventually([&] {
    moments.clear();
    for (const Gap& gap : gaps->all()) {
      if (gap.start > start && gap.length > 30ms && moments.size() < kBursts) {
        moments.push_back(gap.start + (gap.length / 2));
      }
    }
    return moments.size() == kBursts;
  });
  expect_19_of_20(moments, [](const Stall& stall, std::size_t) {
    return stall.culprit.cause == Cause::kThrottle;
  });
  poller.reset();
  node->remove_cgroup(quota);
}

TEST_F(Stalls, TimerInterruptsAreCountedAsTheKernelCountsThem) {
  if (kernel_hides("timer")) {
    GTEST_SKIP() << "the kernel has no tracepoint for its timer";
  }
  const auto kernels = [] {
    const std::string table = read_text("/proc/interrupts");
    return std::stod(
        std::string(words(std::string_view(table).substr(table.find("LOC:"))).at(1 + kPinnedCpu)));
  };
  struct Count {
    double before = 0;
    double ours = 0;
    double after = 0;
  };
  const auto count = [&] {
    std::this_thread::sleep_for(300ms);
    Count counted{.before = kernels()};
    const Document answer = must(Document::parse(agent->get("/api/v1/activity").body));
    counted.after = kernels();
    for (const Json culprit : answer["cpus"].items().at(kPinnedCpu)["culprits"].items()) {
      counted.ours += culprit["cause"].text() == "timer" ? std::stod(culprit["stalls"].text()) : 0;
    }
    return counted;
  };
  start_poller();
  const Count first = count();
  const WallTime start = read_clocks().wall;
  std::this_thread::sleep_for(3s);
  const Count last = count();
  // Ticks that fall into one stall count once, so those in the poller's long gaps are left out.
  const double ticks = last.before - first.after;
  const double seconds = to_seconds(read_clocks().wall - start);
  double in_gaps = 0;
  for (const Gap& gap : gaps->all()) {
    in_gaps += gap.start >= start ? std::round(to_seconds(gap.length) * ticks / seconds) : 0;
  }
  EXPECT_GE(last.ours - first.ours, 0.95 * (ticks - in_gaps));
  EXPECT_LE(last.ours - first.ours, 1.01 * (last.after - first.before));
}

TEST_F(Stalls, AProcessThatExecsOnTheCpuGoesByItsNewName) {
  start_poller();
  output_of({"chrt", "--fifo", "1", "taskset", "-c", std::to_string(kPinnedCpu), "dd",
             "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1000", "status=none"});
  EXPECT_GE(std::ranges::count(recorded().stalls, "dd",
                               [](const Stall& stall) { return stall.culprit.name; }),
            1);
}

TEST_F(Stalls, AProcessExecdIntoThePodIsItsPollersRival) {
  start_poller();
  const Worker probe(container, kPinnedCpu, "probe", [] {
    run_in_real_time();
    std::this_thread::sleep_for(20ms);
    spin_for(20ms);
    pause();
  });
  std::this_thread::sleep_for(100ms);
  const std::vector<Stall> stalls = recorded().stalls;
  EXPECT_TRUE(std::ranges::any_of(stalls, [](const Stall& stall) {
    return stall.culprit.name == "probe" && stall.culprit.by == UsedBy::kOwner &&
           stall.length >= 18ms;
  }));
  EXPECT_TRUE(std::ranges::none_of(
      stalls, [](const Stall& stall) { return stall.culprit.name == "poller"; }));
}

TEST_F(Stalls, ASleepingPodLosesNothingToAHog) {
  const Worker sleeper(container, kPinnedCpu, "sleeper", pause);
  std::this_thread::sleep_for(400ms);
  const auto before = agent->metric("cpu_stall_seconds_total");
  const Worker hog(node->top(), kPinnedCpu, "hog", spin);
  ASSERT_TRUE(eventually([&] { return hog.run_time() > 1s; }));
  EXPECT_EQ(agent->metric("cpu_stall_seconds_total"), before);
}

TEST_F(Stalls, AQuietPollerHasNoFindingUntilAServiceTakesItsShare) {
  start_poller();
  const std::string first_audit = agent->report()["time"].text();
  ASSERT_TRUE(eventually([&] { return agent->report()["time"].text() != first_audit; }));
  EXPECT_TRUE(findings_of(agent->report(), "pod_stalled").empty());
  const Worker service(node->top(), kPinnedCpu, "telemetry", [] {
    run_in_real_time();
    while (true) {
      spin_for(2ms);
      std::this_thread::sleep_for(2ms);
    }
  });
  const Json finding = agent->await_finding("pod_stalled");
  EXPECT_EQ(finding["severity"].text(), "warning");
  EXPECT_TRUE(mentions(finding["message"].text(), "telemetry"));
  EXPECT_EQ(finding["remedy"]["name"].text(), "spare-housekeeping");
}

TEST_F(Stalls, TimeOnTheSiblingThreadIsCounted) {
  const Worker neighbour(node->top(), 0, "neighbour",
                         spin);  // the staged CPUs 0 and 1 share a core
  const Instant start = read_clocks().monotonic;
  const double before = agent->metric("pod_sibling_busy_seconds_total").value_or(0);
  ASSERT_TRUE(eventually([&] { return neighbour.run_time() > 1s; }));
  const double busy = agent->metric("pod_sibling_busy_seconds_total").value_or(0) - before;
  EXPECT_GE(busy, 0.9);
  EXPECT_LE(busy, to_seconds(read_clocks().monotonic - start + SampleRequest::kFresh));
}

TEST_F(Stalls, TheCommandsNameAStallAlsoAfterTheAgentWasKilled) {
  agent.reset();
  if (node->layout().v1) {  // or the wide cpuset would be the likeliest cause
    write_text(container + "/cpuset.cpus", std::to_string(kPinnedCpu));
  }
  start_poller();
  start_agent();  // its first audit then finds the container running
  const WallTime moment = burst(30ms, "back\033[up").front();
  recorded();
  EXPECT_TRUE(mentions(command({"top", "--once"}).out, "WORST STALL"));
  EXPECT_TRUE(
      mentions(command({"explain", "default/dpdk"}).out, "Next: A host process runs in real time"));
  agent->signal(SIGKILL);
  agent->wait();
  poller.reset();
  start_agent();

  const Finished listed = command({"stalls", "default/dpdk", "--since", "1h", "--min", "25ms"});
  EXPECT_TRUE(mentions(listed.out, R"(back\u001b[up)"));
  EXPECT_FALSE(listed.out.contains('\033'));
  const Document past = must(Document::parse(
      command({"explain", "default/dpdk", "--at", rfc3339(moment, 6), "--output", "json"}).out));
  EXPECT_EQ(past["cause"].text(), "stalls");
  EXPECT_TRUE(mentions(past["advice"].text(), "A host process runs in real time"));
  EXPECT_TRUE(mentions(command({"history"}).out, "Pod default/dpdk holds CPU 1"));
}

}  // namespace
}  // namespace cpuwarden::test
