// `preflight` against real restarts of the kubelet.
#include <algorithm>

#include "agent/base/text.h"
#include "agent/io/environment.h"
#include "tests/e2e/kubelet.h"
#include "tests/e2e/plugin.h"
#include "tests/e2e/release.h"
#include "tests/simulation/seeded_random.h"

namespace cpuwarden::test {
namespace {

class Preflight : public Reconfigured {
 protected:
  // Both before the restart and while the kubelet is down because of it.
  static void expect_refusal(const std::string& reason, const std::string& flags = "") {
    EXPECT_TRUE(mentions(verdict(1, flags), reason));
    EXPECT_FALSE(kubelet_starts());
    EXPECT_TRUE(mentions(verdict(1, flags), reason));
  }

  static void expect_start(const std::string& flags = "") {
    verdict(0, flags);
    EXPECT_TRUE(kubelet_starts());
  }

  static std::string verdict(int status, const std::string& flags = "") {
    const Finished preflight = guest_cpuwarden("preflight --output json " + flags);
    EXPECT_EQ(preflight.status, status) << preflight.out << preflight.err;
    return preflight.out;
  }

  static std::string own_release() {
    return "--target " + guest("kubelet --version | cut -d' ' -f2");
  }

  // Each running pod with its container's id. The kubelet admits pods by age, so it has judged
  // them all once it has judged a new one.
  static std::string running_containers() {
    apply_yaml(
        "{apiVersion: v1, kind: Pod, metadata: {name: last}, spec: {nodeName: worker, hostNetwork: "
        "true, containers: [{name: app, image: localhost/absent, imagePullPolicy: Never}]}}");
    kubectl({"wait", "--for=jsonpath={.status.hostIP}", "pod/last", "--timeout=4m"});
    kubectl({"delete", "pod", "last", "--timeout=4m"});

    const auto of_running_pods = [](const std::string& fields) {
      return kubectl({"get", "pods", "--field-selector=status.phase=Running", "-o",
                      "jsonpath={range .items[*]}" + fields + " {end}"});
    };
    // The API shows a denied pod as running until some seconds after its containers have ended.
    const std::string log = kubelet_log();
    const auto is_denied = [&](std::string_view uid) {
      return log.contains(fmt::format(R"("Pod admission denied" podUID="{}")", uid));
    };
    EXPECT_TRUE(eventually(
        [&] {
          const std::string uids = of_running_pods("{.metadata.uid}");
          return std::ranges::none_of(words(uids), is_denied);
        },
        kMaxWait));
    return of_running_pods("{.metadata.name}={..containerID}");
  }
};

TEST_F(Preflight, AgreesWithARealRestart) {
  start("dpdk", 2, "hugepages-2Mi: 16Mi");
  expect_start();

  const std::string pool = "/sys/devices/system/node/node1/hugepages/hugepages-2048kB/nr_hugepages";
  const std::string pages = guest("cat " + pool);
  guest("echo 32 >" + pool);
  expect_refusal("of hugepages-2Mi on NUMA node 1, and the machine now has 64Mi");
  guest(fmt::format("echo {} >{}", pages, pool));

  for (const std::string file : {"cpu_manager_state", "memory_manager_state"}) {
    guest(fmt::format(R"(cp {0} /tmp/good; sed -i -E 's/"checksum":[0-9]+/"checksum":1/' {0})",
                      kKubelet + file));
    expect_refusal("checksum does not match");
    guest("cp /tmp/good " + kKubelet + file);
  }

  take_offline(7);
  expect_refusal("CPU 7, no longer online");
  bring_online(7);
  expect_start();
}

// The test does not say which of these a kubelet takes, since that differs by release.
TEST_F(Preflight, AgreesWithTheKubeletOnEachRuleOfItsConfig) {
  const std::string options = "cpuManagerPolicyOptions";
  const std::pair<std::string, std::string> alpha = {"featureGates",
                                                     "{CPUManagerPolicyAlphaOptions: true}"};
  const std::vector<StringMap> configs = {
      {{"topologyManagerPolicy", "single-numa"}},
      {{"topologyManagerScope", "Pod"}},
      {{options, "{full-pcpu-only: 'true'}"}},
      {{options, "{full-pcpus-only: 'yes'}"}},
      {{options, "{full-pcpus-only: true}"}},
      {{options, "{align-by-socket: 'false'}"}},
      {{options, "{align-by-socket: 'true'}"}, alpha},
      {{options, "{align-by-socket: 'true'}"},
       alpha,
       {"topologyManagerPolicy", "single-numa-node"}},
      {{options, "{distribute-cpus-across-numa: 'true'}"}},
      {{options, "{distribute-cpus-across-cores: 'true', full-pcpus-only: 'true'}"}, alpha},
      {{options, "{distribute-cpus-across-cores: 'true', full-pcpus-only: 'false'}"}, alpha},
      {{options, "{distribute-cpus-across-numa: 'true', prefer-align-cpus-by-uncorecache: 'true'}"},
       alpha},
      {{"topologyManagerPolicyOptions", "{max-allowable-numa-nodes: '4'}"}},
      {{"topologyManagerPolicyOptions", "{prefer-closest-numa-nodes: 'true'}"}},
      {{"topologyManagerPolicyOptions", "{no-such-option: 'true'}"},
       {"topologyManagerPolicy", "none"}},
      {{"featureGates", "{CPUManager: true}"}},
      {{"featureGates", "{CPUManagerPolicyOptions: false}"}},
      {{"featureGates", "{TopologyManagerPolicyOptions: false}"},
       {"topologyManagerPolicyOptions", "{prefer-closest-numa-nodes: 'true'}"}},
      {{"kubeReserved", "{memory: 400Mi, cpu: 1}"}},
      {{"featureGates", "{MemoryManager: true, TopologyManagerPolicyOptions: false}"}},
      {{"reservedMemory",
        "[{numaNode: 0, limits: {memory: 500Mi}}, {numaNode: 1, limits: {memory: '0'}}]"}},
      {{"evictionHard", "{}"}},
      {{"evictionHard", "{}"}, {"kubeReserved", "{memory: 500Mi}"}},
      {{"cpuCFSQuota", "true\ncpuCFSQuota: true\nnoSuchKey: 1"}}};
  const std::string release = own_release();
  for (const StringMap& edits : configs) {
    write_config(edits);
    const Finished preflight = guest_cpuwarden("preflight " + release);
    const bool starts = kubelet_starts();
    EXPECT_EQ(preflight.status, starts ? 0 : 1) << config_with(edits) << preflight.out;
  }
}

class Restarts : public Preflight {};

TEST_F(Restarts, ADamagedFileOfPodResourcesIsRefused) {
  start("dpdk", 1);
  const std::string release = own_release();
  for (const std::string file : {"allocated_pods_state", "actuated_pods_state"}) {
    guest(fmt::format(
        R"(systemctl stop kubelet; cp {0} /tmp/good; sed -i -E 's/"checksum":[0-9]+/"checksum":1/' {0})",
        kKubelet + file));
    expect_refusal("checksum does not match", release);
    guest("cp /tmp/good " + kKubelet + file);
  }
  expect_start(release);
}

TEST_F(Restarts, TheReservedCpusOfAnUnevenMachineAreTheKubelets) {
  guest("systemctl stop kubelet");
  take_offline(7);
  for (const int count : {1, 2, 3, 4}) {
    write_config({{"reservedSystemCPUs", ""},
                  {"kubeReserved", fmt::format("{{memory: 400Mi, cpu: '{}'}}", count)}});
    guest("systemctl stop kubelet; rm -f /var/lib/kubelet/cpu_manager_state");
    EXPECT_TRUE(kubelet_starts());
    const std::string report = guest_cpuwarden("check --grace 0").out;
    const std::string reserved(words(report.substr(report.find("  reserved "))).at(1));
    EXPECT_TRUE(mentions(kubelet_log(), fmt::format(R"(reserved="{}")", reserved))) << count;
  }
  guest("systemctl stop kubelet; rm /var/lib/kubelet/cpu_manager_state");
  bring_online(7);
}

TEST_F(Restarts, NoSafeIsFalseInASeededSeriesOfEditsAndPods) {
  const NodeAgent agent("--bpf off");
  const std::string given_seed = environment("SEED");
  SeededRandom random(parse_number<std::uint64_t>(given_seed).value_or(1));
  const auto any_of = [&](const Arguments& values) {
    return values.at(random.below(std::ssize(values)));
  };
  std::map<std::string, int> outcomes;
  StringMap running;
  for (int round = 0; round < 12; ++round) {
    const std::string name = fmt::format("pod-{}", round);
    apply_yaml(pinned_pod(name, 1 + random.below(4), "", "hostNetwork: true"));
    EXPECT_TRUE(eventually(
        [&] {
          return kubectl({"get", "pod", name, "-o", "jsonpath={.status.phase}"}) != "Pending";
        },
        kMaxWait));
    const std::string before = running_containers();
    const StringMap edits = {
        {"topologyManagerPolicy",
         any_of({"none", "best-effort", "restricted", "single-numa-node"})},
        {"topologyManagerScope", any_of({"container", "pod"})},
        {"cpuManagerPolicyOptions", any_of({"", "", "{full-pcpus-only: 'true'}"})},
        {"reservedSystemCPUs", any_of({"'0'", "'0'", "'0'", "'0,9'", "'0,7'", "'0,1'"})}};
    write_config(edits);
    const std::string answer = agent.get("/api/v1/preflight").body;
    const std::string said = must(Document::parse(answer))["verdict"].text();
    const bool starts = kubelet_starts();
    if (starts) {
      running = edits;
    } else {
      write_config(running);
      ASSERT_TRUE(kubelet_starts());
    }
    const std::string after = running_containers();
    const std::string outcome = !starts ? "refused" : after == before ? "kept" : "lost a pod";
    EXPECT_EQ(said, outcome == "kept" ? "safe" : "unsafe")
        << config_with(edits) << answer << before << '\n'
        << after;
    fmt::print("{}: {}, and the kubelet: {}\n", round, said, outcome);
    ++outcomes[outcome];
    kubectl({"delete", "pods", "--timeout=4m",
             random.one_in(3) ? "--all" : "--field-selector=status.phase=Failed"});
  }
  EXPECT_TRUE(outcomes.size() == 3 || !given_seed.empty()) << "the series lacks an outcome";
}

TEST_F(Restarts, ALargePodUnderWholeCoresIsLostWithNoChangeOfConfig) {
  write_config({{"cpuManagerPolicyOptions", "{full-pcpus-only: 'true'}"}});
  ASSERT_TRUE(kubelet_starts());
  start("large", 4);
  EXPECT_TRUE(mentions(verdict(1, own_release()), "SMTAlignmentError"));
  ASSERT_TRUE(kubelet_starts());
  EXPECT_EQ(running_containers(), "");
  EXPECT_EQ(kubectl({"get", "pod", "large", "-o", "jsonpath={.status.reason}"}),
            "SMTAlignmentError");
}

TEST_F(Restarts, ThePluginTriesAConfigThatIsOnNoNode) {
  const Release agent("{cluster: {enabled: false}, agent: {mode: files}}");
  const PodNetwork network;
  const CpuSet pinned = start("dpdk", 2);
  const Scratch folder;
  const auto judged = [&](const StringMap& edits) {
    return plugin({"preflight", "--config", folder.write("config.yaml", config_with(edits))});
  };
  const Finished taken = judged({{"reservedSystemCPUs", fmt::format("'0,{}'", pinned.str())}});
  EXPECT_EQ(taken.status, 1) << taken.out << taken.err;
  EXPECT_TRUE(mentions(taken.out, "which a pod holds"));
  const Finished harmless = judged({{"cpuManagerReconcilePeriod", "5s"}});
  EXPECT_EQ(harmless.status, 0) << harmless.out << harmless.err;
  EXPECT_EQ(guest("cat /var/lib/kubelet/config.yaml") + "\n", config_with({}));
}

class KubeletUpgrade : public Preflight {};

// The matrix fetches the older kubelet, which the lab's network namespace can't.
TEST_F(KubeletUpgrade, TheTargetsVerdictIsThatOfARealUpgrade) {
  const auto use = [](const std::string& kubelet) {
    guest(fmt::format("systemctl stop kubelet; ln -sf {} /usr/bin/kubelet", kubelet));
  };
  const std::string target = own_release();
  guest("cat >/opt/kubelet; chmod +x /opt/kubelet",
        read_text(lab_file("../kubernetes-1.32/bin/kubelet")));
  use("/opt/kubelet");
  guest("rm /var/lib/kubelet/*_state");
  write_config({{"featureGates", "{CPUManager: true}"}});
  ASSERT_TRUE(kubelet_starts());
  const CpuSet pinned = start("dpdk", 2);
  const std::string before = running_containers();
  verdict(0, "--target 1.32");
  verdict(2, "--target 1.99");
  EXPECT_TRUE(mentions(verdict(1, target), "CPUManager has gone since 1.33"));

  use("/mnt/kubelet");
  EXPECT_FALSE(kubelet_starts());
  write_config({});
  expect_start(target);
  EXPECT_EQ(running_containers(), before);
  EXPECT_EQ(cpus_of("dpdk"), pinned);
}

}  // namespace
}  // namespace cpuwarden::test
