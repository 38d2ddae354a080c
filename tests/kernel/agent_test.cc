// The real binary on real cgroups.
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "agent/io/file.h"
#include "tests/support/agent.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"
#include "tests/support/live_node.h"

namespace cpuwarden::test {
namespace {

const Arguments kNoWait = {"--grace", "0"};
const Arguments kInOwnPidNamespace = {"unshare", "--pid", "--kill-child", "--mount-proc"};

void sleep_for_long() { std::this_thread::sleep_for(std::chrono::minutes(10)); }

[[noreturn]] void start_and_end_threads() {
  while (true) {
    std::thread([] {}).join();
  }
}

class LiveAgent : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
    node = std::make_unique<LiveNode>(GetParam());
  }

  std::string pin(const std::string& pod) {
    node->assign(pod, {kPinnedCpu});
    std::string folder = node->add_container(pod);
    if (node->layout().v1) {
      write_text(folder + "/cpuset.cpus", std::to_string(kPinnedCpu));
    }
    return folder;
  }

  // Its twin in the pids hierarchy, which a runtime makes on v1. On v2 it is the same folder.
  std::string counted(const std::string& folder) {
    return node->layout().folder_of("pids") + folder.substr(node->layout().cpuset.size());
  }

  bool epp_becomes(const std::string& value) {
    return eventually([&] { return node->epp(kPinnedCpu) == value; });
  }

  std::unique_ptr<LiveNode> node;
};

TEST_P(LiveAgent, ARemovedPodsEppReturnsAndItsSeriesLeave) {
  // With an hour's grace, only having seen the cgroup go can bring EPP back in time.
  const Agent agent(node->flags() + kCorrecting + Arguments{"--grace", "1h"});
  {
    const Worker poller(pin("dpdk"), kPinnedCpu, "poller", spin);
    ASSERT_TRUE(epp_becomes("performance")) << agent.err();
    ASSERT_TRUE(
        eventually([&] { return agent.metric("container_cpu_seconds_total", {"dpdk"}) > 0; }));
    EXPECT_EQ(agent.metric("cpu_owner_info", {R"(pod="dpdk")", R"(cpu="1")"}), 1);
  }
  node->remove_cgroup(node->pod_folder("dpdk"));
  EXPECT_TRUE(epp_becomes("balance_power")) << agent.err();
  EXPECT_TRUE(eventually([&] { return !agent.get("/metrics").body.contains("dpdk"); }));
  EXPECT_EQ(agent.metric("cpu_info", {R"(pool="leaked")"}), 1);
  EXPECT_EQ(agent.metric("corrections_total", {"applied"}), 2);
}

TEST_P(LiveAgent, AnIntruderIsNamed) {
  const Worker poller(pin("dpdk"), kPinnedCpu, "poller", spin);
  Agent agent(node->flags() + kNoWait);
  const Worker hog(node->add_container("web"), kPinnedCpu, "hog", spin);
  ASSERT_TRUE(
      eventually([&] { return agent.metric("findings", {"core_intruded", "warning"}) == 1; }));
  const Json finding = agent.await_finding("core_intruded");
  EXPECT_EQ(finding["pod"].text(), "dpdk");
  EXPECT_EQ(finding["cpus"].text(), "1");
  EXPECT_TRUE(mentions(finding["message"].text(), "hog (pod default/web)"));
}

TEST_P(LiveAgent, LostEventsAreCountedAndHealedByARescan) {
  pin("dpdk");
  Agent agent(node->flags() + kCorrecting + Arguments{"--grace", "1h", "--log.level", "debug"});
  ASSERT_TRUE(epp_becomes("performance"));

  agent.signal(SIGSTOP);
  const std::string churn = node->top() + "/churn";
  for (int i = 0; i < 3000; ++i) {
    must(make_folders(churn));
    rmdir(churn.c_str());
  }
  node->remove_cgroup(node->pod_folder("dpdk"));  // into a full ring
  const std::size_t logged = agent.err().size();
  agent.signal(SIGCONT);

  ASSERT_TRUE(epp_becomes("balance_power"));
  EXPECT_TRUE(eventually([&] { return agent.metric("bpf_events_lost_total") > 0; }));
  const std::string log = agent.err().substr(logged);
  EXPECT_LT(log.find("events were lost"), log.find("msg=correction")) << log;
}

TEST_P(LiveAgent, EveryThreadLeavesAPinnedCpu) {
  const Agent agent(node->flags());
  const auto threads_allowed_there = [&] {
    int count = 0;
    for (const auto& task : must(list_folder(fmt::format("/proc/{}/task", agent.pid())))) {
      cpu_set_t mask{};
      sched_getaffinity(std::stoi(task.name), sizeof(mask), &mask);
      count += CPU_ISSET(kPinnedCpu, &mask) ? 1 : 0;
    }
    return count;
  };
  ASSERT_GE(threads_allowed_there(), 2);
  pin("dpdk");
  EXPECT_TRUE(eventually([&] { return threads_allowed_there() == 0; }));
}

TEST_P(LiveAgent, WithoutKubernetesItCountsUnits) {
  node->remove_cgroup(node->top() + "/kubepods");
  node->remove("var");
  const Agent agent(node->flags());
  const Worker worker(node->top(), kPinnedCpu, "daemon", spin);
  EXPECT_TRUE(
      eventually([&] { return agent.metric("unit_cpu_seconds_total", {node->unit()}) > 0.5; }));
  EXPECT_GT(agent.metric("cpu_seconds_total", {R"(cpu="1")", "host"}), 0.5);
  EXPECT_EQ(agent.report()["findings"].dump(), "[]");
}

TEST_P(LiveAgent, TwoCapabilitiesSuffice) {
  const Agent agent(node->flags(), {"setpriv", "--bounding-set=-all,+bpf,+perfmon"});
  EXPECT_EQ(agent.metric("bpf_program_attached", {"sched_switch"}), 1);
}

TEST_P(LiveAgent, WithoutCapabilitiesItNamesTheCauseAndPolls) {
  const Arguments unprivileged = {"setpriv", "--bounding-set=-all"};
  const Finished required = run(
      unprivileged + Arguments{cpuwarden_binary(), "run", "--web.listen-address", "127.0.0.1:0"} +
      node->flags());
  EXPECT_EQ(required.status, 1);
  EXPECT_TRUE(mentions(required.err, "lacks CAP_BPF and CAP_PERFMON"));

  pin("dpdk");
  const Agent agent(node->flags() + kCorrecting + Arguments{"--bpf", "auto", "--grace", "1h"},
                    unprivileged);
  EXPECT_TRUE(mentions(agent.err(), "lacks CAP_BPF and CAP_PERFMON"));
  EXPECT_EQ(agent.metric("check_up", {"core_intruded"}), 0);
  EXPECT_EQ(agent.metric("bpf_wanted"), 1);
  ASSERT_TRUE(epp_becomes("performance"));
  node->remove_cgroup(node->pod_folder("dpdk"));
  EXPECT_TRUE(epp_becomes("balance_power"));
}

TEST_P(LiveAgent, OutsideTheHostsPidNamespaceAnEarlierPollerIsNeverIdle) {
  const Worker poller(pin("dpdk"), kPinnedCpu, "poller", [] {
    const sched_param priority{.sched_priority = 1};
    sched_setscheduler(0, SCHED_FIFO, &priority);
    spin();
  });
  const Agent agent(node->flags(), Arguments{"taskset", "-c", "0"} + kInOwnPidNamespace);
  ASSERT_TRUE(eventually([&] { return agent.metric("cpu_seconds_total", {R"(cpu="1")"}) > 1; }));
  const std::string scrape = agent.get("/metrics").body;
  const auto seconds = [&](const char* by) {
    return metric_in(scrape, "cpu_seconds_total", {R"(cpu="1")", by}).value_or(-1);
  };
  EXPECT_LT(seconds("idle"), 0.15 * seconds("")) << scrape;  // the real-time throttle may idle it
  EXPECT_GT(seconds("unknown") + seconds("owner"), 0.8 * seconds(""));
}

TEST_P(LiveAgent, OutsideTheHostsPidNamespaceARunningContainerIsToldFromAnEmptyOne) {
  const std::string container = pin("dpdk");
  must(make_folders(counted(container)));
  const auto is_seen_to_run = [&] {
    const Agent agent(node->flags(), kInOwnPidNamespace);
    const Document pod = must(Document::parse(agent.get("/api/v1/pods/default/dpdk").body));
    return !pod["pod"]["containers"].items().empty();
  };
  EXPECT_FALSE(is_seen_to_run());
  {
    const Worker sleeper(container, kPinnedCpu, "sleeper", sleep_for_long);
    write_text(counted(container) + "/cgroup.procs", std::to_string(sleeper.pid()));
    EXPECT_TRUE(is_seen_to_run());
  }
  node->remove_cgroup(counted(node->top()));
}

TEST_P(LiveAgent, OutsideTheHostsPidNamespaceAContainersOwnChildIsNotTakenForCruns) {
  const std::string outer = node->add_container("web");
  const std::string inner = outer + "/container";
  node->make_cgroup(inner);
  must(make_folders(counted(inner)));
  const auto allowed_with_a_task_in = [&](const std::string& folder) {
    const Worker worker(folder, kPinnedCpu, "churner", start_and_end_threads);
    write_text(counted(folder) + "/cgroup.procs", std::to_string(worker.pid()));
    const Agent agent(node->flags(), kInOwnPidNamespace);
    const Document pod = must(Document::parse(agent.get("/api/v1/pods/default/web").body));
    return cpus(pod["pod"]["containers"].items().at(0)["allowed_cpus"].text());
  };
  if (node->layout().v1) {  // v2 gives no controller to the children of a cgroup that has tasks
    write_text(inner + "/cpuset.cpus", std::to_string(kPinnedCpu));
    for (int reading = 0; reading < 20; ++reading) {  // an exit between two reads must not flip it
      EXPECT_EQ(allowed_with_a_task_in(inner), CpuSet{kPinnedCpu});
    }
  }
  const bool has_cpusets = exists(outer + "/cpuset.cpus");  // without, no CPUs are known
  EXPECT_EQ(allowed_with_a_task_in(outer).covers({0, kPinnedCpu}), has_cpusets);
  node->remove_cgroup(counted(node->top()));
}

TEST_P(LiveAgent, CheckWaitsOutTheGraceOnALiveNode) {
  node->write("var/lib/kubelet/config.yaml",
              "{kind: KubeletConfiguration, cpuManagerPolicy: static, reservedSystemCPUs: '0', "
              "cpuManagerReconcilePeriod: 1s}");
  node->assign("dpdk", {kPinnedCpu});
  output_of({"touch", "-d", "1 hour ago", node->path("var/lib/kubelet/cpu_manager_state")});
  const Arguments check = Arguments{cpuwarden_binary(), "check"} + node->flags();

  const Finished lasting = run(check + Arguments{"--grace", "1s"});
  EXPECT_EQ(lasting.status, 1);
  EXPECT_TRUE(mentions(lasting.out, "core_leaked"));

  Process passing(check + Arguments{"--grace", "1h"});
  ASSERT_TRUE(eventually([&] { return passing.err().contains("waiting"); }));
  node->release("dpdk");
  EXPECT_EQ(passing.wait(), 0) << passing.out();
}

TEST_P(LiveAgent, PrometheusScrapesTheLeak) {
  NEEDS(is_installed("prometheus") && is_installed("promtool"), "prometheus and promtool");
  node->write("proc/interrupts", read_text("/proc/interrupts"));
  node->write("proc/stat", read_text("/proc/stat"));
  const Agent agent(node->flags() + kCorrecting + kNoWait);
  {
    const Worker poller(pin("dpdk"), kPinnedCpu, "poller", spin);
    node->make_cgroup(node->top() + "/kubepods/pod\"odd\\\xff");
    ASSERT_TRUE(
        eventually([&] { return agent.metric("container_cpu_seconds_total", {"dpdk"}) > 0; }));
    const Finished lint = run({"promtool", "check", "metrics"}, agent.get("/metrics").body);
    EXPECT_EQ(lint.status, 0);
    EXPECT_EQ(lint.out + lint.err, "");
  }
  node->remove_cgroup(node->pod_folder("dpdk"));

  const std::string address = fmt::format("127.0.0.1:{}", free_port());
  const std::string config =
      node->write("prometheus.yml",
                  "scrape_configs: [{job_name: cpuwarden, scrape_interval: 1s, "
                  "static_configs: [{targets: ['" +
                      agent.address() + "']}]}]");
  const Process prometheus({"prometheus", "--config.file", config, "--storage.tsdb.path",
                            node->path("tsdb"), "--web.listen-address", address});
  Reply reply;
  ASSERT_TRUE(eventually([&] {
    reply = http_get(address +
                     "/api/v1/query?query=cpuwarden_finding_info%7Bkind=%22core_leaked%22%7D");
    return reply.body.contains("dpdk");
  })) << reply.body
      << prometheus.err();
  const Document answer = must(Document::parse(reply.body));
  const Json labels = answer["data"]["result"].items().at(0)["metric"];
  EXPECT_EQ(labels["cpus"].text(), "1");
  EXPECT_EQ(labels["ledger"].text(), "kubelet_cpu");
}

INSTANTIATE_TEST_SUITE_P(Cgroups, LiveAgent, testing::ValuesIn(cgroup_roots()),
                         [](const auto& root) { return root.index == 0 ? "Mounted" : "Unified"; });

TEST(Demo, NamesTheNeighbourShowsTheLeakAndCleansUp) {
  NEEDS(kernel_test_obstacle().empty(), kernel_test_obstacle());
  const std::string shown = output_of({CPUWARDEN_SOURCE "/scripts/demo", cpuwarden_binary()});
  EXPECT_TRUE(mentions(shown, "pod batch/etl-0"));
  EXPECT_TRUE(mentions(shown, "core_leaked"));
  EXPECT_TRUE(mentions(shown, "from performance to balance_power"));
  for (const auto& entry : must(list_folder(must(detect_cgroup_layout("/sys/fs/cgroup")).cpuset))) {
    EXPECT_FALSE(entry.name.starts_with("cpuwarden-demo"));
  }
}

}  // namespace
}  // namespace cpuwarden::test
