#include <thread>

#include "agent/base/text.h"
#include "tests/e2e/node.h"
#include "tests/support/counter_watch.h"

namespace cpuwarden::test {
namespace {

// CPUs boot at balance_performance.
const std::string kCorrecting =
    "--epp.exclusive performance --epp.shared balance_performance --correct epp";
const std::string kManifests = CPUWARDEN_SOURCE "/tests/e2e/manifests/";

TEST_F(Node, AHealthyMixUnderChurnGivesNoFindingAndNoWrongWrite) {
  // On a slow host the emulated kubelet really does leave shared containers on a pinned CPU for
  // over half a minute.
  const NodeAgent agent(kCorrecting + " --epp.annotation-namespaces default --grace 1m");
  guest("cat >/etc/kubernetes/manifests/router.yaml", pinned_pod("router", 1));
  kubectl({"apply", "-f", kManifests + "healthy.yaml"});
  await_ready("router-worker");
  await_ready("dpdk");
  const CpuSet steady = cpus_at("performance");
  EXPECT_EQ(steady.size(), 4);  // the static pod, the crash-looping one, and dpdk
  EXPECT_TRUE(steady.covers(cpus_of("dpdk", "poller") | cpus_of("crasher")));

  const CpuSet first = start("first", 2);
  EXPECT_EQ(cpus_at("performance"), steady | first);
  kubectl({"annotate", "pod", "first", "cpuwarden.dev/epp=power"});
  EXPECT_TRUE(becomes("power", first));
  guest("xargs kill -9 <$(dirname " + cgroup_file("dpdk", "poller", "cpuset.cpus") +
        ")/cgroup.procs || true");
  kubectl({"delete", "pod", "first", "--timeout=4m"});
  start("second", 1);
  guest("systemctl restart kubelet");
  delete_pod("second");
  std::this_thread::sleep_for(kPastTheGrace + 30s);

  EXPECT_EQ(kubectl({"get", "pod", "dpdk", "-o", "jsonpath={..containerStatuses[0].restartCount}"}),
            "1");
  EXPECT_EQ(agent.logged({"level=warn"}), Arguments{});
  EXPECT_EQ(cpus_at("performance"), steady);
  EXPECT_EQ(cpus_at("balance_performance"), cpus("0-7") - steady);
  for (const int cpu : steady | CpuSet{0}) {
    EXPECT_EQ(
        guest(fmt::format(
            R"(grep -c '"write".*"target":"{}",' /var/lib/cpuwarden/journal.jsonl || true)", cpu)),
        cpu == 0 ? "0" : "1");
  }
  for (const Document report = agent.report();
       const auto& [kind, reason] : report["skipped_because"].members()) {
    // There is no power manager, CRI-O or device plugin.
    EXPECT_TRUE(kind == "tuning_drift" || kind.starts_with("device_")) << kind;
  }
}

TEST_F(Node, APinnedCpuThatGoesOfflineIsPutRightWhenItReturns) {
  const NodeAgent agent(kCorrecting);
  const CpuSet pinned = start("dpdk", 2);
  ASSERT_TRUE(becomes("performance", pinned));
  const int cpu = *pinned.begin();
  CounterWatch counters;
  const auto is_shown = [&](bool wanted) {
    return eventually([&] {
      const std::string scrape = agent.get("/metrics").body;
      counters.see(scrape);
      return metric_in(scrape, "cpu_seconds_total", {fmt::format(R"(cpu="{}")", cpu)})
                 .has_value() == wanted;
    });
  };
  ASSERT_TRUE(is_shown(true));

  take_offline(cpu);
  EXPECT_TRUE(is_shown(false));
  delete_pod("dpdk");
  bring_online(cpu);
  EXPECT_TRUE(is_shown(true));
  EXPECT_TRUE(becomes("balance_performance", cpus("0-7")));

  EXPECT_EQ(agent.logged({"level=warn", "msg=correction"}), Arguments{});
  EXPECT_EQ(agent.metric("source_state", {R"("error")"}), 0);
  counters.see(agent.get("/metrics").body);
  EXPECT_EQ(counters.went_back(), Arguments{});
}

TEST_F(Node, ARewrittenCpusetAndAHostProcessAreNamed) {
  const CpuSet pinned = start("dpdk", 2);
  NodeAgent agent("");
  guest("echo 0-7 | tee " + cgroup_file("dpdk", "app", "cpuset.cpus"));
  guest(fmt::format(
      "systemd-run -q -u hog -p RuntimeMaxSec=90 -p StandardOutput=null taskset -c {} yes",
      *pinned.begin()));

  const Json drift = agent.await_finding("cpuset_drift");
  EXPECT_EQ(drift["severity"].text(), "critical");
  EXPECT_EQ(drift["expected"].text(), pinned.str());
  EXPECT_EQ(drift["actual"].text(), "0-7");
  EXPECT_TRUE(mentions(drift["writer"].text(), "tee (pid "));
  EXPECT_EQ(agent.await_finding("core_intruded", "yes (hog.service)")["pod"].text(), "dpdk");
  guest("systemctl stop hog");

  guest(fmt::format("echo {} >{}", pinned.str(), cgroup_file("dpdk", "app", "cpuset.cpus")));
  EXPECT_TRUE(agent.closes("cpuset_drift"));
  EXPECT_TRUE(has_event("CpusetDrift"));
  EXPECT_TRUE(has_event("CpusetDriftResolved"));
}

TEST_F(Node, TheGovernorBlocksACorrectionAndARivalContestsOne) {
  NodeAgent agent(kCorrecting);
  guest("echo performance >" + cpufreq_file(7, "scaling_governor"));
  const CpuSet pinned = start("dpdk", 1);

  for (int round = 0; round < 3; ++round) {
    ASSERT_TRUE(becomes("performance", pinned | CpuSet{7}));
    set_epp(pinned, "power");
  }
  const Json contested = agent.await_finding("epp_contested");
  EXPECT_EQ(contested["cpus"].text(), pinned.str());
  EXPECT_TRUE(mentions(contested["writer"].text(), "tee (pid "));

  EXPECT_EQ(agent.await_finding("epp_drift", "governor fixes EPP")["cpus"].text(), "7");
  agent.await_finding("epp_drift", "Let one tool own EPP");
  std::this_thread::sleep_for(20s);  // another sweep
  EXPECT_EQ(agent.logged({"result=blocked_by_governor"}).size(), 1U);
  EXPECT_EQ(agent.metric("corrections_total", {"blocked_by_governor"}), 1);
  EXPECT_EQ(cpus_at("power"), pinned);
  EXPECT_TRUE(has_event("CorrectionFailed"));
  guest("echo powersave >" + cpufreq_file(7, "scaling_governor"));
}

TEST_F(Node, AStrandedCoreIsReportedAndStaysSoThroughAnApiOutage) {
  NodeAgent agent(kCorrecting);
  apply_yaml(pinned_pod(
      "vnf", 2, "",
      R"(initContainers: [{name: setup, image: "localhost/busybox:lab", command: ["true"], resources: {limits: {cpu: 1, memory: 64Mi}}}])"));
  await_ready("vnf");
  const CpuSet in_use = cpus_of("vnf");
  const Json stranded = agent.await_finding("core_stranded");
  EXPECT_EQ(stranded["cpus"].text(), cpus_of("vnf", "setup").str());
  EXPECT_EQ(stranded["severity"].text(), "warning");
  EXPECT_TRUE(becomes("performance", in_use));

  lab({"stop-api"});
  EXPECT_TRUE(eventually([&] { return agent.metric("check_up", {"core_stranded"}) == 0; }));
  const auto seconds = agent.metric("cpu_seconds_total");
  set_epp(in_use | CpuSet{7}, "power");
  std::this_thread::sleep_for(kPastTheGrace);
  EXPECT_GT(agent.metric("cpu_seconds_total"), seconds);
  EXPECT_EQ(agent.get("/readyz").status, 200);
  EXPECT_EQ(agent.report()["checks"]["epp_drift"].text(), "skipped");
  EXPECT_EQ(findings_above_info(agent.report()), Arguments{stranded.dump()});
  EXPECT_EQ(cpus_at("power"), in_use | CpuSet{7});

  lab({"start-api"});
  EXPECT_TRUE(becomes("power", {}));
  EXPECT_EQ(cpus_at("performance"), in_use);
  EXPECT_EQ(agent.metric("check_up", {"core_stranded"}), 1);
}

// The test plays the manager's part up to the leak. Nothing plays it afterwards, so EPP returns by
// the agent's own write.
TEST_F(Node, CoresLeftInAPowerWorkloadAreRemovedAndTheirEppReturns) {
  kubectl({"delete", "crd", "--all"});
  NodeAgent agent("--correct power-workloads,epp");
  apply_accounts("agent.mode=correct,agent.correct.powerWorkloads=true");
  install_power_crds();
  const CpuSet kept = start("keeper", 1, "power.intel.com/fast: 1");
  const CpuSet leaked = start("victim", 2, "power.intel.com/fast: 2");
  const auto ids = [](const CpuSet& set) {
    Arguments list;
    for (const int cpu : set) {
      list.push_back(std::to_string(cpu));
    }
    return "[" + join(list, ",") + "]";
  };
  const auto object = [](const std::string& kind, const std::string& name,
                         const std::string& spec) {
    apply_yaml(
        fmt::format("{{apiVersion: power.intel.com/v1, kind: {0}, metadata: {{name: {1}}}, spec: "
                    "{{name: {1}, {2}}}}}",
                    kind, name, spec));
  };
  object("PowerProfile", "fast", "epp: performance, min: 800, max: 3500");
  object("PowerProfile", "calm", "epp: balance_performance, min: 800, max: 3500, shared: true");
  object("PowerWorkload", "shared-worker",
         "powerProfile: calm, allCores: true, reservedCPUs: [0], powerNodeSelector: "
         "{kubernetes.io/hostname: worker}");
  object("PowerWorkload", "fast-worker",
         "powerProfile: fast, workloadNodes: {name: worker, cpuIds: " + ids(kept | leaked) + "}");
  object("PowerWorkload", "fast-other",
         "powerProfile: fast, workloadNodes: {name: other, cpuIds: " + ids(leaked) + "}");
  set_epp(kept | leaked, "performance");
  const auto listed = [](const std::string& name) {
    return kubectl({"get", "powerworkloads.power.intel.com", name, "-o", "jsonpath={..cpuIds}"});
  };

  kubectl({"delete", "pod", "victim", "--timeout=4m"});
  ASSERT_TRUE(eventually([&] { return listed("fast-worker") == ids(kept); }, kMaxWait));
  EXPECT_EQ(cpus_at("performance"), kept | leaked);  // the manager gets its chance first
  EXPECT_EQ(
      agent
          .logged({"finding opened", "core_leaked", "power_workload", "cpus=" + leaked.str() + " "})
          .size(),
      1U);
  EXPECT_TRUE(becomes("performance", kept));
  EXPECT_EQ(listed("fast-other"), ids(leaked));
  EXPECT_TRUE(has_event("Corrected"));
  EXPECT_TRUE(eventually([&] { return findings_above_info(agent.report()).empty(); }));
  kubectl({"delete", "crd", "--all"});
}

}  // namespace
}  // namespace cpuwarden::test
