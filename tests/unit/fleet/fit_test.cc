// From a node's ledgers, through the agent's route, to the verdict. The real-node suite holds the
// same code against a kubelet.
#include "agent/fleet/commands/fit_input.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scratch.h"
#include "tests/support/served_scene.h"

namespace cpuwarden::test {
namespace {

// CPUs 0-3 and 4-7 are the NUMA nodes, every two are a core, and CPU 0 is reserved.
class Fitting : public testing::Test {
 protected:
  void set_policy(const std::string& policy, const std::string& scope = "container") {
    node.configure("topologyManagerPolicy", policy).configure("topologyManagerScope", scope);
  }

  static std::string asking(const std::string& cpus, const std::string& more = "memory: 64Mi") {
    return fmt::format("resources: {{limits: {{cpu: {}, {}}}}}", cpus, more);
  }

  static std::string one(const std::string& cpus, const std::string& more = "memory: 64Mi") {
    return fmt::format("containers: [{{name: a, {}}}]", asking(cpus, more));
  }

  static std::string two(const std::string& first, const std::string& second) {
    return fmt::format("containers: [{{name: a, {}}}, {{name: b, {}}}]", asking(first),
                       asking(second));
  }

  static std::string after_init(const std::string& init, const std::string& app,
                                const std::string& policy = "Never") {
    return fmt::format("initContainers: [{{name: i, restartPolicy: {}, {}}}], {}", policy,
                       asking(init), one(app));
  }

  // The rejection's reason, or the verdict and each container's CPUs and memory nodes.
  std::string fit(const std::string& spec) {
    const Pod pod = must(read_pod_file(files.write(
        "pod.yaml",
        fmt::format("apiVersion: v1\nkind: Pod\nmetadata: {{name: p}}\nspec: {{{}}}", spec))));
    AdmissionNode state = decode_admission(node.audit().audit().get("/api/v1/admission").root());
    state.allocatable = allocatable;
    const Fit result = predict_fit(pod, state);
    message = result.message;
    std::string text = result.reason.empty() ? std::string(name_of(result.verdict)) : result.reason;
    for (const ContainerFit& container : result.containers) {
      text += fmt::format(" {}/{}", container.cpus.str(), container.memory_nodes.str());
    }
    return text;
  }

  ServedScene node;
  Scratch files;
  Resources allocatable;
  std::string message;
};

TEST_F(Fitting, CpusArePackedWhereTheFewestAreLeft) {
  EXPECT_EQ(fit(one("1")), "admitted 1/");
  EXPECT_EQ(fit(one("2")), "admitted 2-3/");
  EXPECT_EQ(fit(one("3")), "admitted 1-3/");
  EXPECT_EQ(fit(one("4")), "admitted 4-7/");
  EXPECT_EQ(fit(one("5")), "admitted 1,4-7/");
  EXPECT_EQ(fit(one("8")), "UnexpectedAdmissionError");
  EXPECT_EQ(fit(one("1500m")), "admitted /");
}

// As a kubelet 1.34 placed them in the copies two-numa-nodes, rejected-pod, init-stranded and
// init-container. The memory is scaled to this node's.
TEST_F(Fitting, ItRepeatsWhatARealKubeletDid) {
  set_policy("best-effort");
  node.manage_memory();
  EXPECT_EQ(fit(one("4", "memory: 5Gi")), "admitted 4-7/0-1");
  EXPECT_EQ(fit(fmt::format("containers: [{{name: a, {}}}, {{name: b, {}}}]", asking("1"),
                            asking("2", "memory: 5Gi"))),
            "UnexpectedAdmissionError");
  EXPECT_EQ(fit(after_init("1", "2")), "admitted 1/0 2-3/0");
  node.pin("router", "1").pin("crasher", "4");
  EXPECT_EQ(fit(after_init("1", "2")), "admitted 2/0 2-3/0");
}

TEST_F(Fitting, EachPolicyJudgesCpusThatAreFreeOnlyAcrossNodes) {
  node.pin("a", "2-3").pin("b", "4-5");
  set_policy("best-effort");
  EXPECT_EQ(fit(one("3")), "admitted 1,6-7/");
  set_policy("restricted");
  EXPECT_EQ(fit(one("3")), "TopologyAffinityError");
  set_policy("single-numa-node");
  EXPECT_EQ(fit(one("2")), "admitted 6-7/");
  EXPECT_EQ(fit(one("3")), "TopologyAffinityError");
  EXPECT_EQ(message,
            "container a needs 3 CPUs, but single-numa-node wants all of it on one NUMA node. Free "
            "on NUMA node 0: 1 CPU; on NUMA node 1: 2 CPUs");
}

TEST_F(Fitting, RestrictedSpansNodesOnlyIfEveryResourceMust) {
  set_policy("restricted");
  EXPECT_EQ(fit(one("6")), "admitted 2-7/");
  node.manage_memory();
  EXPECT_EQ(fit(one("6")), "TopologyAffinityError");
  EXPECT_TRUE(mentions(message, "one resource needs more nodes than the other"));
  EXPECT_EQ(fit(one("6", "memory: 6Gi")), "admitted 2-7/0-1");
  set_policy("single-numa-node");
  EXPECT_EQ(fit(one("6", "memory: 6Gi")), "TopologyAffinityError");
}

TEST_F(Fitting, CpusAndHugePagesMustBeFreeOnTheSameNode) {
  node.manage_memory().pin("a", "4-7").grant("a", "1", 64 * kMi);
  node.start("b", "0-3").grant("b", "0", 64 * kMi, "hugepages-2Mi");
  const std::string pod = one("2", "memory: 64Mi, hugepages-2Mi: 32Mi");
  set_policy("single-numa-node");
  EXPECT_EQ(fit(pod), "TopologyAffinityError");
  EXPECT_TRUE(mentions(message, "node 0: 3 CPUs, 0 of hugepages-2Mi"));
  set_policy("best-effort");
  EXPECT_EQ(fit(pod), "admitted 2-3/1");
  // With none anywhere, the memory manager gives no hint, and the error is another.
  set_policy("single-numa-node");
  EXPECT_EQ(fit(one("2", "memory: 64Mi, hugepages-2Mi: 128Mi")), "UnexpectedAdmissionError");
}

TEST_F(Fitting, MemoryThatSpansNodesKeepsOutSmallPodsUntilItsPodIsGone) {
  set_policy("single-numa-node");
  node.manage_memory().start("wide", "0-7").grant("wide", "0-1", 5000 * kMi);
  EXPECT_EQ(fit(one("2")), "TopologyAffinityError");
  EXPECT_TRUE(mentions(message, "memory only for pods that span nodes 0-1"));
  node.cgroups.clear();
  EXPECT_EQ(fit(one("2")), "admitted 2-3/0");
}

TEST_F(Fitting, ADeadPodsCpusAreFree) {
  node.pin("live", "2-3").assign("dead", "4-7");
  EXPECT_EQ(fit(one("4")), "admitted 4-7/");
  EXPECT_EQ(fit(one("6")), "UnexpectedAdmissionError");
}

TEST_F(Fitting, FullCoresOnlyRefusesOddCountsAndReservedCores) {
  node.configure("cpuManagerPolicyOptions", "full-pcpus-only=true").pin("a", "4-7");
  EXPECT_EQ(fit(one("2")), "admitted 2-3/");
  EXPECT_EQ(fit(one("1")), "SMTAlignmentError");
  EXPECT_TRUE(mentions(message, "multiples of 2"));
  node.configure("reservedSystemCPUs", "0,2");
  EXPECT_EQ(fit(one("2")), "SMTAlignmentError");
  EXPECT_TRUE(mentions(message, "finds 0 free"));
}

TEST_F(Fitting, ThePodScopeAlignsTheSumOfItsContainers) {
  set_policy("single-numa-node");
  EXPECT_EQ(fit(two("2", "2")), "admitted 2-3/ 4-5/");
  EXPECT_EQ(fit(two("3", "3")), "admitted 1-3/ 4-6/");
  set_policy("single-numa-node", "pod");
  EXPECT_EQ(fit(two("2", "2")), "admitted 4-5/ 6-7/");
  EXPECT_EQ(fit(two("3", "3")), "TopologyAffinityError");
  EXPECT_EQ(fit(after_init("4", "4")), "admitted 4-7/ 4-7/");
  EXPECT_EQ(fit(after_init("1", "4", "Always")), "TopologyAffinityError");
}

TEST_F(Fitting, AnInitContainerTiesThePodToItsNodeAndASidecarDoesNot) {
  set_policy("single-numa-node");
  EXPECT_EQ(fit(after_init("1", "4")), "TopologyAffinityError");
  EXPECT_TRUE(mentions(message, "init container's CPUs on NUMA node 0"));
  EXPECT_EQ(fit(after_init("1", "4", "Always")), "admitted 1/ 4-7/");
}

TEST_F(Fitting, WhatIsNotKnownIsNotGuessed) {
  set_policy("restricted");
  node.sources[Source::kKubeletDevice] = node.sources[Source::kKubeletProcess] = {};
  EXPECT_EQ(fit(one("2", "memory: 64Mi, intel.com/sriov: 1")), "unknown");
  EXPECT_TRUE(
      mentions(message, "intel.com/sriov. Without that, it would be admitted on NUMA node 0"));
  EXPECT_EQ(fit(one("8", "memory: 64Mi, intel.com/sriov: 1")), "TopologyAffinityError");
  EXPECT_EQ(fit(one("2") + ", resources: {limits: {cpu: 2}}"), "unknown");

  node.configure("cpuManagerPolicyOptions", "distribute-cpus-across-numa=true");
  EXPECT_EQ(fit(one("6")), "admitted /");
  EXPECT_EQ(fit(two("6", "1")), "unknown");
  node.configure("cpuManagerPolicyOptions", "align-by-socket=true");
  EXPECT_EQ(fit(one("2")), "unknown");
  node.configure("cpuManagerPolicyOptions", "align-by-socket=false");
  EXPECT_EQ(fit(one("2")), "admitted 2-3/");

  for (const char* setting : {"topologyManagerScope", "topologyManagerPolicy", "reservedSystemCPUs",
                              "cpuManagerPolicyOptions"}) {
    node.hide(setting);
    EXPECT_EQ(fit(one("2")), "unknown");
    EXPECT_TRUE(mentions(message, fmt::format("{} is unknown", setting)));
  }
}

TEST_F(Fitting, AnUnreadableCheckpointOrAStoppedKubeletIsUnknown) {
  node.manage_memory().sources[Source::kKubeletMemory] = SourceStatus::error("denied");
  EXPECT_EQ(fit(one("2")), "unknown");
  node.sources[Source::kKubeletMemory] = node.sources[Source::kKubeletProcess] = SourceStatus::ok();
  node.kubelet_process.is_running = false;
  EXPECT_EQ(fit(one("2")), "unknown");
  EXPECT_EQ(message, "the kubelet is not running");
}

TEST_F(Fitting, OtherPodsRequestsCountAndANodeThatPinsNothingIsNoFit) {
  allocatable = {{"cpu", Quantity::from_units(7)},
                 {"memory", must(Quantity::parse("4Gi"))},
                 {"pods", Quantity::from_units(110)}};
  EXPECT_EQ(fit(one("7")), "admitted 1-7/");
  EXPECT_TRUE(mentions(message, "not counted"));
  node.bind("pending", 4);
  EXPECT_EQ(fit(one("3")), "admitted 1-3/");
  EXPECT_EQ(message, "");
  EXPECT_EQ(fit(one("4")), "OutOfcpu");
  EXPECT_EQ(fit(one("1", "memory: 64Mi, hugepages-1Gi: 1Gi")), "OutOfhugepages-1Gi");
  node.cpu_ledger = {.policy = "none"};
  EXPECT_EQ(fit(one("3")), "unpinned /");
}

TEST(PodFile, HoldsOnePodOrTemplate) {
  const Scratch files;
  const auto read = [&](const std::string& text) { return read_pod_file(files.write("f", text)); };
  const std::string head = "---\napiVersion: v1\nmetadata: {name: n}\nkind: ";
  const std::string job = head +
                          "Job\nspec: {template: {spec: {containers: [{name: a, resources: "
                          "{requests: {cpu: 1}, limits: {cpu: 2, memory: 1Gi}}}]}}}\n";
  const Pod burstable = must(read(head + "Service\n" + job));
  EXPECT_FALSE(burstable.guaranteed);
  EXPECT_EQ(burstable.containers.at(0).requests.at("memory").binary(), "1Gi");
  std::string generated = job;
  generated.replace(generated.find("name: n"), 7, "generateName: n-");
  EXPECT_EQ(must(read(generated)).containers.size(), 1U);
  EXPECT_TRUE(mentions(error_of(read(job + job)), "holds 2 pods"));
  EXPECT_TRUE(mentions(error_of(read(head + "Service\n")), "holds no Pod"));
  EXPECT_TRUE(mentions(
      error_of(
          read(head + "Pod\nspec: {containers: [{name: a, resources: {limits: {memory: 1GB}}}]}")),
      "container 'a': memory: '1GB' is not a quantity"));
}

TEST_F(Fitting, ADeviceDrawsThePodToItsNumaNode) {
  set_policy("single-numa-node");
  const DeviceId near{"x.io/nic", "near"};
  const DeviceId far{"x.io/nic", "far"};
  node.sources[Source::kKubeletDevice] = SourceStatus::ok();
  node.registered_devices = {near, far};
  node.device_nodes = Known<DeviceNodes>({{near, cpus("0")}, {far, cpus("1")}}, "");
  const std::string nic = "memory: 64Mi, x.io/nic: ";
  EXPECT_EQ(fit(one("2", nic + "1")), "admitted 2-3/");
  EXPECT_EQ(fit(one("2", nic + "2")), "TopologyAffinityError");
  node.device_ledger[near] = {uid_of("holder")};
  node.start("holder", "0-7");
  EXPECT_EQ(fit(one("2", nic + "1")), "admitted 4-5/");
  node.pin("big", "4-6");
  EXPECT_EQ(fit(one("2", nic + "1")), "TopologyAffinityError");
  EXPECT_TRUE(mentions(message, "0 of x.io/nic"));

  node.device_nodes = Known<DeviceNodes>::unknown("the socket is hidden");
  EXPECT_EQ(fit(one("2", nic + "1")), "unknown");
  EXPECT_TRUE(mentions(message, "the socket is hidden"));
}

TEST_F(Fitting, OnlyTheStaticMemoryPolicyRejectsAFractionOfAByte) {
  EXPECT_EQ(fit(one("1", "memory: 1.1Gi")), "admitted 1/");
  node.manage_memory();
  EXPECT_EQ(fit(one("1", "memory: 1.1Gi")), "UnexpectedAdmissionError");
  EXPECT_EQ(fit(one("1", "memory: 1.5Gi")), "admitted 1/0");
}

TEST_F(Fitting, AResourceThatDraBacksTakesNoPart) {
  set_policy("single-numa-node");
  allocatable = {{"cpu", Quantity::from_units(7)},
                 {"memory", Quantity::from_units(1 << 30)},
                 {"pods", Quantity::from_units(110)}};
  EXPECT_EQ(fit(one("1", "memory: 64Mi, deviceclass.resource.kubernetes.io/gpu: 1")),
            "admitted 1/");
  EXPECT_EQ(fit(one("1", "memory: 64Mi, x.io/gpu: 1")), "OutOfx.io/gpu");
}

}  // namespace
}  // namespace cpuwarden::test
