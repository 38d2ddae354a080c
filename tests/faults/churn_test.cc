// The real binary while real cgroups come and go.
#include <unistd.h>

#include <csignal>
#include <list>

#include "agent/base/text.h"
#include "tests/support/agent.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/counter_watch.h"
#include "tests/support/expect.h"
#include "tests/support/footprint.h"
#include "tests/support/live_node.h"

namespace cpuwarden::test {
namespace {

std::size_t wait_series_of_steady(const std::string& scrape) {
  return std::ranges::count_if(split(scrape, '\n'), [](std::string_view line) {
    return line.contains("_wait_") && line.contains(R"("steady")");
  });
}

// The kernel allocates a BPF map whole, and adds each page of it to the RSS when that is first
// read.
double megabytes_outside_maps(pid_t process) {
  double kilobytes = 0;
  bool is_map = false;
  for (const std::string text = read_text(fmt::format("/proc/{}/smaps", process));
       std::string_view line : split(text, '\n')) {
    if (strip_prefix(line, "Rss:")) {
      kilobytes += is_map ? 0 : std::stod(std::string(line));
    } else if (line.substr(0, line.find(' ')).contains('-')) {  // a range of addresses
      is_map = line.contains("bpf-map");
    }
  }
  return kilobytes * 1024 / 1e6;
}

class Churn : public testing::Test {
 protected:
  void SetUp() override {
    NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
    node.emplace();
  }

  void start(const Arguments& flags) {
    steady.emplace(node->add_container("steady"), 0, "steady", [] {
      for (;; usleep(20'000)) {
        spin_for(1ms);
      }
    });
    agent.emplace(node->flags() + kCorrecting + flags);
    ASSERT_TRUE(eventually([&] { return runs("steady"); }));
    series = look() - wait_series_of_steady(agent->get("/metrics").body);
    megabytes = megabytes_outside_maps(agent->pid());
    descriptors = descriptors_of(agent->pid()) + 1;  // the journal is opened at the first write
    slots = agent->metric("bpf_slots", {"used"}).value();
  }

  std::size_t look() { return counters.see(agent->get("/metrics").body); }
  bool runs(const std::string& pod) {
    return agent->metric("container_cpu_seconds_total", {fmt::format(R"(pod="{}")", pod)}) > 0;
  }

  void remove_pod(const std::string& pod) {
    node->remove_cgroup(node->pod_folder(pod));
    node->remove(fmt::format("var/log/pods/default_{}_{}", pod, uid_of(pod)));
    node->remove(fmt::format("var/log/containers/{}_default_app-{}.log", pod, id_of(pod)));
  }

  // The host's own units come and go too, hence the margins.
  void expect_all_to_come_back_down() {
    // The steady pod gains series as it meets new causes and culprits. A gone workload's series
    // stays for two minutes.
    const auto series_of_others = [&] {
      const std::string scrape = agent->get("/metrics").body;
      return counters.see(scrape) - wait_series_of_steady(scrape);
    };
    EXPECT_TRUE(eventually([&] { return series_of_others() <= series + 5; }, 3min));
    EXPECT_TRUE(eventually([&] { return agent->metric("bpf_slots", {"used"}) <= slots + 5; }));
    // The stall recorder detaches at the first sweep a minute after the last exclusive CPU has
    // gone.
    EXPECT_TRUE(eventually([&] { return descriptors_of(agent->pid()) <= descriptors; }, 2min));
    // Gone pods are remembered for two minutes.
    EXPECT_TRUE(
        is_sanitized() ||
        eventually([&] { return megabytes_outside_maps(agent->pid()) / megabytes < 1.2; }, 4min))
        << megabytes << " MB became " << megabytes_outside_maps(agent->pid());
    fmt::print("{:.1f} MB before, {:.1f} at most, {:.1f} after\n", megabytes,
               status_megabytes(agent->pid(), "VmHWM:"), megabytes_outside_maps(agent->pid()));
    EXPECT_EQ(counters.went_back(), Arguments{});
  }

  void expect_the_main_job() {
    node->assign("dpdk", {kPinnedCpu});
    node->add_container("dpdk");
    EXPECT_TRUE(eventually([&] { return agent->metric("cpu_owner_info", {"dpdk"}) == 1; }));
    EXPECT_EQ(node->epp(kPinnedCpu), "performance");
    node->remove_cgroup(node->pod_folder("dpdk"));
    EXPECT_TRUE(eventually([&] { return node->epp(kPinnedCpu) == "balance_power"; }));
    agent->signal(SIGTERM);
    EXPECT_EQ(agent->wait(), 0);
  }

  std::optional<LiveNode> node;
  std::optional<Worker> steady;
  std::optional<Agent> agent;
  CounterWatch counters;
  std::size_t series = 0;
  std::size_t descriptors = 0;
  double megabytes = 0;
  double slots = 0;
};

TEST_F(Churn, TwentyThousandCgroupsLeaveNothingBehind) {
  constexpr int kPods = 10'000;  // of two cgroups each
  constexpr int kAtATime = 500;
  start({"--grace", "1h"});
  std::size_t most_series = 0;
  for (int first = 0; first < kPods; first += kAtATime) {
    for (int i = first; i < first + kAtATime; ++i) {
      const std::string container = node->add_container(fmt::format("job-{}", i));
      if (i == first + kAtATime - 1) {
        const Worker worker(container, 0, "job", spin);
        EXPECT_TRUE(first > 0 || eventually([&] { return runs(fmt::format("job-{}", i)); }));
        most_series = std::max(most_series, look());
      }
    }
    for (int i = first; i < first + kAtATime; ++i) {
      remove_pod(fmt::format("job-{}", i));
    }
  }
  EXPECT_GT(most_series, series);
  expect_all_to_come_back_down();
  EXPECT_EQ(agent->metric("findings").value_or(0), 0);
  expect_the_main_job();
}

TEST_F(Churn, MoreCgroupsThanTheMapsHoldAreShownAndCountedOnceThereIsRoom) {
  constexpr int kPods = 600;
  start({"--grace", "0", "--bpf.slots", "128"});
  ASSERT_EQ(agent->metric("bpf_overflows_total"), 0);
  for (int i = 0; i < kPods; ++i) {
    node->add_container(fmt::format("job-{}", i));
  }
  ASSERT_TRUE(eventually([&] { return agent->metric("bpf_slots", {"free"}) == 0; }));
  EXPECT_GT(agent->metric("bpf_overflows_total"), 0);
  {
    const std::string container = node->add_container("late");
    node->assign("late", {kPinnedCpu});
    const Worker late(container, kPinnedCpu, "late", spin);
    EXPECT_TRUE(eventually([&] {
      return look(), agent->metric("cpu_seconds_total", {R"(cpu="1")", "unknown"}) > 0.5;
    }));
    EXPECT_TRUE(eventually([&] { return agent->metric("check_up", {"core_intruded"}) == 0; }));
    EXPECT_FALSE(runs("late"));

    for (int i = 0; i < kPods; ++i) {
      remove_pod(fmt::format("job-{}", i));
    }
    EXPECT_TRUE(eventually([&] { return look(), runs("late"); }));
    EXPECT_TRUE(eventually([&] { return agent->metric("check_up", {"core_intruded"}) == 1; }));
  }
  remove_pod("late");
  node->release("late");
  expect_all_to_come_back_down();
  expect_the_main_job();
}

TEST_F(Churn, OtherPeoplesNamesLeaveTheScrapeValid) {
  NEEDS(is_installed("promtool"), "Prometheus's promtool");
  const std::string pod = "a\"b\\c\nd\xFF";
  node->assign(pod, {kPinnedCpu});
  const Worker owner(node->add_container(pod), kPinnedCpu, "\"\n\xFF", spin);
  std::list<Worker> others;
  for (const char* unit : {"\xFE\"\\.service", "\xFF\"\\.service"}) {
    const std::string folder = fmt::format("{}.slice/{}", node->top(), unit);
    node->make_cgroup(node->top() + ".slice");
    node->make_cgroup(folder);
    others.emplace_back(folder, kPinnedCpu, "\"\n\xFF", spin);
  }
  agent.emplace(node->flags() + Arguments{"--grace", "0"});
  agent->await_finding("core_intruded", "\uFFFD");

  const std::string scrape = agent->get("/metrics").body;
  const Finished checked = run({"promtool", "check", "metrics"}, scrape);
  EXPECT_EQ(checked.status, 0) << checked.err;
  EXPECT_TRUE(mentions(scrape, "pod=\"a\\\"b\\\\c\\nd\uFFFD\""));
  const std::string unit = "{unit=\"\uFFFD\\\"\\\\.service\"}";
  EXPECT_TRUE(mentions(scrape, unit));
  EXPECT_EQ(scrape.find(unit), scrape.rfind(unit));
  for (const char* route : {"findings", "cpus", "activity", "pods"}) {
    EXPECT_EQ(error_of(Document::parse(agent->get(fmt::format("/api/v1/{}", route)).body)), "");
  }
  others.clear();
  node->remove_cgroup(node->top() + ".slice");
}

}  // namespace
}  // namespace cpuwarden::test
