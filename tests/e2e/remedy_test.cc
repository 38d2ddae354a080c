// Plants faults on the real node, and runs the commands that the product prints for them.
// docs/remedies.md marks a remedy as proven if carry_out() or proves() is called with its name.
#include <algorithm>
#include <set>

#include <thread>
#include "agent/base/text.h"
#include "agent/io/environment.h"
#include "tests/e2e/node.h"
#include "tests/e2e/plugin.h"
#include "tests/e2e/release.h"

namespace cpuwarden::test {
namespace {

const std::string kWorkqueues = "/sys/devices/virtual/workqueue/cpumask";
const std::string kReadTheDevice =
    "for i in 1 2 3 4 5; do taskset -c 0 dd if=/dev/hwrng of=/dev/null bs=64 count=1 status=none; "
    "done";

bool has_cgroup_v2() { return guest("stat -fc %T /sys/fs/cgroup") == "cgroup2fs"; }
bool is_linux_6_1() { return guest("uname -r").starts_with("6.1."); }

std::string folder_of(const std::string& pod) {
  return guest("dirname " + cgroup_file(pod, "app", "cpuset.cpus"));
}

void start_shared(const std::string& pod) {
  const std::string overrides =
      R"(--overrides={"spec":{"terminationGracePeriodSeconds":0,"containers":[{"name":"app",)"
      R"("image":"localhost/busybox:lab","resources":{"limits":{"cpu":"500m"}}}]}})";
  kubectl({"run", pod, "--image=localhost/busybox:lab", overrides, "--override-type=merge"});
  await_ready(pod);
}

// Its pod is du-0, with one CPU.
void start_stateful_set() {
  apply_yaml(R"(
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: du}
spec:
  selector: {matchLabels: {app: du}}
  template:
    metadata: {labels: {app: du}}
    spec:
      terminationGracePeriodSeconds: 0
      containers: [{name: app, image: "localhost/busybox:lab", resources: {limits: {cpu: 1, memory: 64Mi}}}]
)");
  await_ready("du-0");
}

// The rest of the first line with this label that comes after `from`.
std::string after(std::string_view label, const std::string& text, std::string_view from) {
  const std::size_t start = text.find(label, text.find(from)) + label.size();
  return text.substr(start, text.find('\n', start) - start);
}

Finished at_kubectl(const std::string& script) {
  const std::string plugin = CPUWARDEN_PLUGIN;
  return run({environment("LAB"), "exec", "bash", "-c",
              fmt::format("PATH={}:$PATH\n{}", plugin.substr(0, plugin.rfind('/')), script)});
}

class Remedies : public Node {
 protected:
  void TearDown() override {
    agent.reset();
    Node::TearDown();
  }

  void watch(const std::string& pod) {
    const std::string folder = folder_of(pod);
    bystanders += fmt::format(
        "cat {0}/cpuset.cpus {1}; grep Cpus_allowed_list /proc/$(head -n 1 "
        "{0}/cgroup.procs)/status;",
        folder, quota_file(pod));
  }

  // A request for the isolation settings waits for a new audit. Unset while no finding fits.
  std::optional<Document> finding_with(const std::string& part, const std::string& kind = "") {
    std::ignore = agent->get("/api/v1/isolation?reread=true");
    const Document report = agent->report();
    for (const Json finding : report["findings"].items()) {
      if (finding.dump().contains(part) && (kind.empty() || finding["kind"].text() == kind)) {
        return must(Document::parse(finding.dump()));
      }
    }
    return std::nullopt;
  }

  static void run_as_printed(Json remedy, const char* which) {
    const std::string command = remedy[which].text();
    fmt::print("{}\n", command);
    const Finished done =
        remedy["run_on"].text() == "kubectl"
            ? at_kubectl(command)
            : run({environment("LAB"), "ssh",
                   "export KUBERNETES_SERVICE_HOST=10.0.2.2 KUBERNETES_SERVICE_PORT=6443; " +
                       command});
    EXPECT_EQ(done.status, 0) << done.out << done.err;
  }

  // The undo must bring back what `witness` printed, or without one the finding.
  void carry_out(const std::string& name, const std::string& kind,
                 const std::string& witness = "") {
    SCOPED_TRACE(name);
    const std::string named = fmt::format(R"("name":"{}")", name);
    std::optional<Document> finding;
    ASSERT_TRUE(eventually(
        [&] {
          finding = finding_with(named, kind);
          return finding.has_value();
        },
        90s))
        << agent->report()["findings"].dump();
    const Document found = finding.value_or(Document{});
    const Json remedy = found["remedy"];
    const std::string id = found["id"].text();
    const std::string others = guest(bystanders + "true");
    const std::string before = guest(witness + "\ntrue");

    run_as_printed(remedy, "command");
    // An emulated tick is so slow that it can keep pod_stalled open, as its next culprit.
    const auto has_ended = [&] {
      const std::optional<Document> now = finding_with(id);
      return !now || (*now)["culprit"].text() != found["culprit"].text();
    };
    EXPECT_TRUE(eventually(has_ended, 2min)) << agent->report()["findings"].dump();
    EXPECT_EQ(guest(bystanders + "true"), others);
    if (remedy["undo"].text().empty()) {
      return;
    }
    run_as_printed(remedy, "undo");
    EXPECT_EQ(guest(witness + "\ntrue"), before);
    EXPECT_TRUE(!witness.empty() || eventually([&] { return finding_with(id).has_value(); }, 1min));
    EXPECT_EQ(guest(bystanders + "true"), others);
  }

  // Returns the pinned pod's CPU.
  int start_pods() {
    const int cpu = *start("dpdk", 1).begin();
    start_shared("web");
    watch("web");
    return cpu;
  }

  std::optional<NodeAgent> agent;
  std::string bystanders;  // a command that prints their CPUs, affinities and limits
};

TEST_F(Remedies, EachGapInTheHostsSettingsCloses) {
  const int cpu = start_pods();
  watch("dpdk");
  const std::string rps = guest("ls /sys/class/net/e*/queues/rx-0/rps_cpus | head -n 1");
  const std::string affinity = fmt::format("/proc/irq/{}/smp_affinity_list", random_device_irq());
  guest(fmt::format("echo ff >{}; echo {} >{}; {}", rps, cpu, affinity, kReadTheDevice));
  agent.emplace("--grace 0");

  carry_out("narrow-workqueues", "isolation_gap", "cat " + kWorkqueues);
  carry_out("narrow-default-irq-mask", "isolation_gap", "cat /proc/irq/default_smp_affinity");
  carry_out("narrow-rps", "isolation_gap", "cat " + rps);
  carry_out("steer-irqs", "isolation_gap", "cat /proc/irq/*/smp_affinity_list");
  if (is_linux_6_1()) {
    carry_out("lift-rt-limit", "isolation_gap", "sysctl kernel.sched_rt_runtime_us");
  } else {
    EXPECT_FALSE(finding_with(R"("resource":"rt_throttling")"));
  }
  if (has_cgroup_v2()) {
    carry_out("confine-host", "isolation_gap",
              "cat /sys/fs/cgroup/*/cpuset.cpus.effective | sort -u");
  } else {
    EXPECT_TRUE(finding_with("move-to-cgroup-v2"));
  }
  guest(fmt::format("echo 0 >{}; echo 0 >{}; {}; systemctl start irqbalance", rps, affinity,
                    kReadTheDevice));
  carry_out("ban-in-irqbalance", "isolation_gap", "grep . /etc/default/irqbalance");
  guest("systemctl stop irqbalance");
}

TEST_F(Remedies, AHostServiceLeavesThePinnedCpu) {
  const int cpu = start_pods();
  agent.emplace("--grace 0");
  run_a_poller_in("dpdk");
  guest(fmt::format("systemd-run -q --collect -u archive taskset -c {} sha256sum /dev/zero", cpu));
  const std::string may_run_there = fmt::format(
      "echo $((0x$(taskset -p $(pidof sha256sum) | awk '{{ print $NF }}') >> {} & 1))", cpu);
  if (has_cgroup_v2()) {
    carry_out("confine-unit", "pod_stalled", may_run_there);
  } else {
    carry_out("pin-unit", "pod_stalled", may_run_there);
  }
  guest("systemctl stop archive");
}

TEST_F(Remedies, CgroupsAndEppArePutRight) {
  const int cpu = start_pods();
  agent.emplace("--grace 0 --epp.exclusive performance --epp.shared balance_performance");
  carry_out("set-epp", "epp_drift");
  guest("echo performance >" + cpufreq_file(cpu == 7 ? 6 : 7, "scaling_governor"));
  carry_out("free-epp-from-governor", "epp_drift");
  guest("echo powersave | tee /sys/devices/system/cpu/cpu?/cpufreq/scaling_governor");

  const std::string cpuset = folder_of("dpdk") + "/cpuset.cpus";
  guest("echo 0-7 >" + cpuset);
  carry_out("repair", "cpuset_drift");
  guest(fmt::format("echo {} >{}", cpu, cpuset));
  bystanders.clear();
  watch("dpdk");
  guest("echo 20000 >" + quota_file("web"));
  carry_out("repair", "cpu_quota_drift");
  const std::string weight = guest("cat " + weight_file("web"));
  guest("echo 777 >" + weight_file("web"));
  carry_out("repair", "cpu_weight_drift");
  guest(fmt::format("echo {} >{}", weight, weight_file("web")));
  if (has_cgroup_v2()) {
    guest("systemctl set-property kubepods-burstable.slice AllowedCPUs=0-1,7");
    carry_out("widen-slice", "cpuset_drift");
    guest("systemctl set-property kubepods-burstable.slice AllowedCPUs=0-7");
  }
}

TEST_F(Remedies, APodIsMadeAgainWithOrWithoutAController) {
  start("bystander", 1);
  watch("bystander");
  agent.emplace("--grace 0");
  const auto throttle = [](const std::string& pod) {
    guest("echo 20000 >" + quota_file(pod));
    run_a_poller_in(pod);
  };
  start("dpdk", 1);
  throttle("dpdk");
  carry_out("replace-pod", "pinned_throttled");
  await_ready("dpdk");

  start_stateful_set();
  throttle("du-0");
  carry_out("delete-pod", "pinned_throttled");
  await_ready("du-0");
  kubectl({"delete", "statefulset", "du"});
}

TEST_F(Remedies, AThrottledWorkloadGetsTheLimitThatSizingPrints) {
  start("bystander", 1);
  watch("bystander");
  agent.emplace("--grace 0");
  apply_yaml(R"(
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: app
          image: localhost/busybox:lab
          command: [sh, -c, "while :; do :; done"]
          resources: {limits: {cpu: 100m}}
)");
  Document sizing;
  ASSERT_TRUE(eventually(
      [&] {
        sizing = must(Document::parse(agent->get("/api/v1/sizing?namespace=default").body));
        return sizing.root().dump().contains("hides how much it wants");
      },
      2min));
  const std::string others = guest(bystanders + "true");
  const auto limit = [] {
    kubectl({"rollout", "status", "deployment/web"});
    return kubectl({"get", "deployment/web", "-o", "jsonpath={..limits.cpu}"});
  };
  const Json remedy = sizing["containers"].items().back()["remedy"];
  proves("set-resources", remedy);
  run_as_printed(remedy, "command");
  EXPECT_NE(limit(), "100m");
  run_as_printed(remedy, "undo");
  EXPECT_EQ(limit(), "100m");
  EXPECT_EQ(guest(bystanders + "true"), others);
  kubectl({"delete", "deployment", "web"});
}

TEST_F(Remedies, TheKubeletStartsAgain) {
  agent.emplace("--grace 0");
  guest("systemctl stop kubelet");
  carry_out("start-kubelet", "kubelet_down");
  guest(R"(sed -i 's/"checksum":[0-9]*/"checksum":1/' /var/lib/kubelet/cpu_manager_state)");
  EXPECT_TRUE(finding_with("mend-checkpoint-first"));
  carry_out("reset-checkpoint", "checkpoint_invalid");
  guest("systemctl stop kubelet; rm /var/lib/kubelet/cpu_manager_state; systemctl start kubelet");
  EXPECT_TRUE(eventually([&] { return !finding_with(R"("kind":"kubelet_down")"); }, kMaxWait));
}

// Before Linux 6.2 a move into a cgroup resets the mask, so there the same steps are no fault.
TEST_F(Remedies, AContainerThatInheritedTheRuntimesMaskGetsItsCpusBack) {
  start_pods();
  agent.emplace("--grace 0");
  guest("taskset -apc 0 $(pidof containerd)");
  start_shared("squeezed");
  guest("taskset -apc 0-7 $(pidof containerd)");
  guest("xargs -rn1 taskset -apc 0 <" + folder_of("web") + "/cgroup.procs");  // its own choice
  if (!is_linux_6_1()) {
    carry_out("reset-affinity", "affinity_drift");
  }
  EXPECT_EQ(agent->report()["checks"]["affinity_drift"].text(), "ran");
  EXPECT_EQ(findings_of(agent->report(), "affinity_drift").size(), is_linux_6_1() ? 0U : 1U);
}

TEST_F(Remedies, ARestartMendsAHugepageLimitAndADrainACheckpoint) {
  agent.emplace("--grace 0");
  start("dpdk", 1, "hugepages-2Mi: 16Mi");
  watch("dpdk");
  guest(has_cgroup_v2()
            ? "echo 0 >/sys/fs/cgroup/kubepods.slice/hugetlb.2MB.max"
            : "echo 0 >/sys/fs/cgroup/hugetlb/kubepods.slice/hugetlb.2MB.limit_in_bytes");
  carry_out("restart-kubelet", "hugepages_drift");
  bystanders.clear();
  delete_pod("dpdk");

  start_stateful_set();
  const auto reserve = [](const std::string& list) {
    guest(fmt::format(
        R"(sed -i 's/^reservedSystemCPUs:.*/reservedSystemCPUs: "{}"/' /var/lib/kubelet/config.yaml)",
        list));
  };
  reserve("0," + cpus_of("du-0").str());
  carry_out("drain-for-reset", "checkpoint_invalid", "true");
  reserve("0");
  await_ready("du-0");
  kubectl({"delete", "statefulset", "du"});
  guest("systemctl restart kubelet");  // so that later agents know what it runs with
}

TEST_F(Remedies, TheFairServerStopsStallingARealTimePod) {
  const int cpu = start_pods();
  if (is_linux_6_1()) {
    return;  // which has none
  }
  agent.emplace("--grace 0 --stalls.budget 30ms");
  const std::string others = guest(bystanders + "true");
  guest(
      fmt::format("systemd-run -q --collect -u starved taskset -c {} sha256sum /dev/zero; setsid "
                  "sh -c 'echo $$ "
                  ">{}/cgroup.procs; exec timeout 300 chrt -f 1 yes' >/dev/null 2>&1 &",
                  cpu, folder_of("dpdk")));
  const Json remedy = agent->await_finding("pod_stalled", "fair_server")["remedy"];
  proves("stop-fair-server", remedy);
  const auto is_still_stalled = [&] {
    std::this_thread::sleep_for(20s);
    const Document lately =
        must(Document::parse(agent->get("/api/v1/stalls?since=15s&min=30ms").body));
    return lately["stalls"].dump().contains(R"("cause":"throttle")");
  };
  const std::string runtimes = "cat /sys/kernel/debug/sched/fair_server/*/runtime";
  const std::string before = guest(runtimes);
  EXPECT_TRUE(is_still_stalled());
  run_as_printed(remedy, "command");
  EXPECT_FALSE(is_still_stalled());
  run_as_printed(remedy, "undo");
  EXPECT_EQ(guest(runtimes), before);
  EXPECT_EQ(guest(bystanders + "true"), others);
  guest("pkill yes; systemctl stop starved");
}

TEST_F(Remedies, WhatOthersLeftBehindIsCleared) {
  start_pods();
  agent.emplace("--grace 0");
  const std::string governor = cpufreq_file(6, "scaling_governor");
  guest(
      "mkdir -p /run/crio/cpu/cpu6/cpufreq; cd /run/crio/cpu/cpu6/cpufreq; "
      "echo powersave >scaling_governor; echo performance >" +
      governor);
  carry_out("restore-crio-setting", "tuning_drift", "cat " + governor);
  guest("rm -r /run/crio; echo powersave >" + governor);

  // Neither of these is judged in the first ten minutes after boot.
  guest("while [ $(cut -d. -f1 /proc/uptime) -lt 600 ]; do sleep 1; done");
  kubectl({"label", "node", "worker", "cpu-vendor.node.kubevirt.io/AMD=true"});
  carry_out("remove-label", "label_stale");
  kubectl({"label", "node", "worker", "cpu-vendor.node.kubevirt.io/AMD-"});
  const std::string address = "/var/lib/cni/networks/lab/10.244.0.200";
  guest("cat >" + address, std::string(64, 'a') + "\r\neth0");
  carry_out("repair", "ip_leaked", "true");
}

// Only for the row that is booted with the parameters of docs/jitter.md.
using AdvisedBoot = Remedies;

TEST_F(AdvisedBoot, LeavesNoGapThatAParameterCanCloseAndSaysWhyATickGoesOn) {
  start("dpdk", 1);
  agent.emplace("--grace 0");
  guest(kReadTheDevice + "; cat /dev/vdb >/dev/null");
  for (const char* resource : {"irq_affinity", "default_irq_affinity", "workqueue", "nohz_full"}) {
    EXPECT_TRUE(mentions(agent->get("/api/v1/isolation?reread=true").body,
                         fmt::format(R"("resource":"{}","state":"ok")", resource)));
  }
  run_a_poller_in("dpdk");
  run_a_poller_in("dpdk");
  fmt::print("{}\n",
             agent->await_finding("isolation_gap", R"("resource":"tick")")["message"].text());
}

TEST_F(AdvisedBoot, ThreadsPileUpOnACpuThatHasNoLoadBalancing) {
  const CpuSet own = start("dpdk", 2);
  agent.emplace("--grace 0");
  const std::string folder = folder_of("dpdk");
  guest(
      fmt::format("for level in ../.. .. .; do echo {} >{}/$level/cpuset.cpus.exclusive; done; "
                  "echo isolated >{}/cpuset.cpus.partition",
                  own.str(), folder, folder));
  guest(
      fmt::format("setsid sh -c 'echo $$ >{}/cgroup.procs; yes & yes' >/dev/null 2>&1 &", folder));
  EXPECT_EQ(agent->await_finding("affinity_drift")["resource"].text(), "piled_threads");
  guest(fmt::format("set -- $(pidof yes); taskset -pc {} $1; taskset -pc {} $2", *own.begin(),
                    *++own.begin()));
  EXPECT_TRUE(agent->closes("affinity_drift"));
  guest(
      fmt::format("echo member >{0}/cpuset.cpus.partition; "
                  "for level in . .. ../..; do echo >{0}/$level/cpuset.cpus.exclusive; done",
                  folder));
}

using FromALaptop = Node;

TEST_F(FromALaptop, ThePrintedCommandsAndThoseOfTheRunbooksRun) {
  Release release(
      "{agent: {mode: correct, correct: {epp: false, cpusets: true, onlyFix: true}, extraArgs: "
      "[--grace=0]}}");
  const CpuSet pinned = start("dpdk", 1);
  const PodNetwork network;
  const std::string cpuset = cgroup_file("dpdk", "app", "cpuset.cpus");
  guest("echo 0-7 >" + cpuset);
  release.await_finding("cpuset_drift", R"("pod":"dpdk")");
  const Finished doctor = Release::exec({"doctor", "--correct", "cpusets,cpu-quota"});
  EXPECT_TRUE(mentions(unwrapped(doctor), "it may write /host/sys/fs/cgroup/"));
  const std::string findings = plugin({"findings"}).out;
  EXPECT_EQ(at_kubectl(after("Run:  ", findings, "cpuset_drift")).status, 0) << findings;
  EXPECT_EQ(guest("cat " + cpuset), pinned.str());

  const std::string gaps = plugin({"isolation", "worker"}).out;
  for (const auto& [label, mask] : {std::pair{"Run:  ", "01"}, {"Undo: ", "ff"}}) {
    const Finished done = at_kubectl(after(label, gaps, "\nworkqueue"));
    EXPECT_EQ(guest("cat " + kWorkqueues), mask) << gaps << done.out << done.err;
  }

  // A block that defines a function is set-up for the lines after it. The other lines only look.
  std::string set_up = "OBJECT=ConfigMap/default/kube-root-ca.crt\n";
  std::set<std::string> tried;
  const std::string page = read_text(CPUWARDEN_SOURCE "/docs/runbooks.md");
  for (auto at = page.find("```sh\n"); at != std::string::npos; at = page.find("```sh\n", at + 1)) {
    const std::string block = page.substr(at + 6, page.find("```", at + 6) - at - 6);
    if (block.contains("() {")) {
      set_up += block.substr(0, block.rfind("}\n") + 2) + "NODE=worker NS=default POD=dpdk\n";
      if (const std::size_t node = set_up.find("worker-7"); node != std::string::npos) {
        set_up.replace(node, std::string_view("worker-7").size(), "worker");
      }
      continue;
    }
    for (std::string_view line : split(block, '\n')) {
      const bool is_on_node = strip_prefix(line, "node# ");
      if (line.empty() || !tried.emplace(line).second) {
        continue;
      }
      const Finished done = is_on_node
                                ? run({environment("LAB"), "ssh", std::string(line)})
                                : at_kubectl(fmt::format("cd $(mktemp -d)\n{}{}", set_up, line));
      for (const char* sign : {"command not found", "unknown flag", "unknown command",
                               "does not take", "syntax error", "is not a command"}) {
        EXPECT_FALSE(done.err.contains(sign)) << line << "\n" << done.err;
      }
    }
  }
  EXPECT_GT(tried.size(), 30U);
}

}  // namespace
}  // namespace cpuwarden::test
