#include "agent/base/lookup.h"
#include "agent/kube/connection.h"
#include "agent/kube/saved_objects.h"
#include "agent/sources/crio/crio_saved.h"
#include "agent/sources/objects/saved_view.h"
#include "tests/support/agent.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {
namespace {

const std::string kNode =
    "---\n{apiVersion: v1, kind: Node, metadata: {name: worker, labels: {zone: a}}}\n---\n";

ObjectView view_of(const std::string& text) {
  const Scratch folder;
  return *SavedObjects({folder.write("objects.yaml", text)}).view("worker");
}

Objects power_object(const std::string& api, const std::string& kind, const std::string& body,
                     const std::string& name = "x") {
  const ObjectView view =
      view_of(kNode + fmt::format("{{apiVersion: {}, kind: {}, metadata: {{name: {}}}, {}}}", api,
                                  kind, name, body));
  EXPECT_NE(view.power.state, SourceState::kError) << view.power.detail;
  return view.objects;
}

TEST(PowerDialects, EachKeepsItsListSomewhereElse) {
  const std::string list = "{name: worker, cpuIds: [2, 3]}";
  for (const auto& [api, body, pointer] : std::vector<std::array<std::string, 3>>{
           {"power.intel.com/v1alpha1", "spec: {nodeInfo: " + list + "}", "/spec/nodeInfo/cpuIds"},
           {"power.intel.com/v1", "spec: {workloadNodes: " + list + "}",
            "/spec/workloadNodes/cpuIds"},
           {"power.amdepyc.com/v1", "spec: {workloadNodes: " + list + "}",
            "/spec/workloadNodes/cpuIds"},
           {"power.intel.com/v1", "status: {workloadNodes: " + list + "}",
            "/status/workloadNodes/cpuIds"},
           {"power.openshift.io/v1", "status: {workloadNodes: " + list + "}",
            "/status/workloadNodes/cpuIds"}}) {
    const PowerWorkload workload = power_object(api, "PowerWorkload", body).workloads.at(0);
    EXPECT_EQ(workload.cpus, cpus("2-3")) << api;
    EXPECT_EQ(workload.cpus_pointer, pointer);
  }
}

TEST(PowerDialects, ANodeStateGivesPoolsThatMustNotBeEdited) {
  const auto pools = power_object("power.cluster-power-manager.github.io/v1alpha1",
                                  "PowerNodeState", R"(status: {cpuPools: {
      shared: {powerProfile: calm, cpuIDs: 4-7},
      reserved: [{powerProfileCPUs: [{powerProfile: idle, cpuIDs: 0-1}]}],
      exclusive: [{powerContainers: [{powerProfile: fast, cpuIDs: [2, 3]}]}]}})",
                                  "worker-power-state")
                         .workloads;
  ASSERT_EQ(pools.size(), 2U);
  EXPECT_EQ(pools[0].profile, "calm");
  EXPECT_EQ(pools[0].reserved, (std::vector<ReservedPool>{{cpus("0-1"), "idle"}}));
  EXPECT_EQ(pools[1].cpus, cpus("2-3"));
  EXPECT_EQ(pools[1].cpus_pointer, "");
}

TEST(PowerDialects, ReservedCpusInBothShapes) {
  for (const std::string shape : {"[0, 1]", "[{cores: [0, 1]}]"}) {
    const Objects objects = power_object(
        "power.intel.com/v1", "PowerWorkload",
        "spec: {allCores: true, powerNodeSelector: {zone: a}, reservedCPUs: " + shape + "}");
    EXPECT_EQ(objects.workloads.at(0).reserved.at(0).cpus, cpus("0-1"));
  }
}

TEST(PowerDialects, OtherNodesAndOtherGroupsAreDropped) {
  for (const char* spec : {"spec: {allCores: true, powerNodeSelector: {zone: b}}",
                           "spec: {workloadNodes: {name: worker2, cpuIds: [bad]}}"}) {
    EXPECT_TRUE(power_object("power.intel.com/v1", "PowerWorkload", spec).workloads.empty());
  }
  EXPECT_TRUE(power_object("power.intel.com.example/v1", "PowerWorkload", "spec: {allCores: true}")
                  .workloads.empty());
}

TEST(PowerDialects, FrequenciesAreMegahertzSharesOrDerivedFromEpp) {
  const auto profile = [](const std::string& spec) {
    return power_object("power.openshift.io/v1", "PowerProfile", "spec: " + spec).profiles.at(0);
  };
  EXPECT_EQ(profile("{max: '3500'}").max.offset_khz, 3'500'000);
  EXPECT_EQ(profile("{pstates: {min: 25%, epp: power}}").min.share, 0.25);
  EXPECT_EQ(profile("{pstates: {epp: power}}").max, FrequencyLimit{});
  EXPECT_EQ(profile("{epp: balance_power}").min, (FrequencyLimit{0.5, -200'000}));
}

TEST(SavedObjects, APodKeepsOnlyWhatChecksUseAndAMirrorGoesByItsStaticUid) {
  const ObjectView view = view_of(kNode + R"(
apiVersion: v1
kind: PodList
items:
- metadata:
    {name: p, uid: api, ownerReferences: [{kind: Node}], annotations: {kubernetes.io/config.mirror: real, secret: x, cpuwarden.dev/epp: power}}
  spec:
    nodeName: worker
    initContainers:
    - {name: proxy, restartPolicy: Always, resources: {requests: {cpu: 1}}}
    - {name: setup, resources: {limits: {cpu: 4}}}
    containers: [{name: app, resources: {requests: {cpu: 2}}}]
  status:
    containerStatuses: [{name: app, containerID: "cri-o://abc", state: {running: {}}}]
- {metadata: {name: elsewhere, uid: u2}, spec: {nodeName: other}}
)");
  ASSERT_EQ(view.objects.pods.size(), 1U) << view.pods.detail;
  const Pod& pod = view.objects.pods.at("real");
  EXPECT_EQ(pod.annotations, (StringMap{{"cpuwarden.dev/epp", "power"}}));
  EXPECT_EQ(pod.container("app")->id, "abc");
  EXPECT_EQ(pod.steady_request("cpu").units(), 3);
  EXPECT_EQ(value_in(pod.scheduled_requests(), "cpu").units(), 5);
  EXPECT_EQ(view.power.state, SourceState::kAbsent);
}

TEST(SavedObjects, AForgedMirrorKeepsItsOwnUid) {
  const std::string hash(32, 'a');
  const auto uid_of_pod = [](const std::string& mirrored, std::string_view status) {
    return view_of(kNode +
                   fmt::format("{{apiVersion: v1, kind: Pod, metadata: {{name: p, uid: own, "
                               "annotations: {{kubernetes.io/config.mirror: {}}}}}, spec: "
                               "{{nodeName: worker}}, status: {{{}}}}}",
                               mirrored, status))
        .objects.pods.begin()
        ->first;
  };
  EXPECT_EQ(uid_of_pod(hash, "containerStatuses: []"), hash);
  EXPECT_EQ(uid_of_pod(hash, "phase: Pending"), "own");
  EXPECT_EQ(uid_of_pod("another-pods-uid", "containerStatuses: []"), "own");
}

TEST(SavedObjects, PodsCountOnlyBesideTheirNode) {
  const std::string pod =
      "{apiVersion: v1, kind: Pod, metadata: {name: p, uid: u}, spec: {nodeName: worker}}";
  EXPECT_EQ(view_of(kNode + pod).pods.state, SourceState::kOk);
  EXPECT_EQ(view_of(kNode).pods.state, SourceState::kAbsent);
  EXPECT_EQ(view_of(pod).pods.state, SourceState::kAbsent);
  EXPECT_TRUE(mentions(view_of("{apiVersion: v1, kind: Node, metadata: {name: n}}").pods.detail,
                       "--node-name"));
}

TEST(SavedObjects, ABadFileIsAnErrorThatNamesIt) {
  for (const std::string& text :
       {std::string("NAME READY\nweb 1/1\n"), std::string("a: [\n"), std::string(),
        kNode + "{apiVersion: power.intel.com/v1, kind: PowerWorkload, metadata: {name: w}, spec: "
                "{workloadNodes: {name: worker, cpuIds: [-1]}}}"}) {
    const ObjectView view = view_of(text);
    EXPECT_EQ(view.power.state, SourceState::kError) << text;
    EXPECT_TRUE(mentions(view.pods.detail, "objects.yaml"));
  }
}

TEST(SavedObjects, CopiesOfRealNodesGiveWhatWasSeenThere) {
  for (const auto& [name, kind] : {std::pair{"healthy", ""},
                                   {"healthy-v1", ""},
                                   {"init-container", ""},
                                   {"init-stranded", "core_stranded"},
                                   {"force-deleted", "cgroup_orphaned"}}) {
    const Scratch node;
    node.unpack_node(name);
    const Finished check = run({cpuwarden_binary(), "check", "--path.rootfs", node.root(),
                                "--grace", "0", "--output", "json", "--objects", "-"},
                               node.read("objects.json"));
    const Document report = must(Document::parse(check.out));
    EXPECT_EQ(report["sources"]["pods"]["state"].text(), "ok");
    EXPECT_EQ(findings_above_info(report).size(), *kind != 0 ? 1U : 0U) << check.out;
    EXPECT_EQ(findings_of(report, kind).size(), findings_above_info(report).size());
  }
}

TEST(Kubeconfig, WhatCannotWorkIsRefusedWithTheRemedy) {
  const Scratch folder;
  const auto error = [&](const std::string& cluster, const std::string& user,
                         const std::string& context = "c") {
    return error_of(read_kubeconfig(folder.write(
        "config",
        fmt::format(
            "current-context: {}\ncontexts: [{{name: c, context: {{cluster: k, user: u}}}}]\n"
            "clusters: [{{name: k, cluster: {{{}}}}}]\nusers: [{{name: u, user: {{{}}}}}]\n",
            context, cluster, user))));
  };
  const std::string server = "server: 'https://localhost'";
  EXPECT_EQ(error(server, "token: t"), "");
  EXPECT_TRUE(mentions(error(server, "", "nope"), "no context named 'nope'"));
  EXPECT_TRUE(mentions(error("server: localhost", ""), "https://"));
  EXPECT_TRUE(mentions(error(server, "exec: {command: aws}"), "kubectl create token"));
  EXPECT_TRUE(mentions(error(server + ", certificate-authority-data: '%%'", ""), "not base64"));
  EXPECT_TRUE(
      mentions(error(server + ", certificate-authority: ca.crt", ""), folder.path("ca.crt")));
}

TEST(CrioSaved, IsFoundUnderEitherNameOfItsFolder) {
  for (const std::string folder : {"run", "var/run"}) {
    const Scratch node;
    node.write(folder + "/crio/cpu/cpu12/cpufreq/scaling_governor", "powersave\n");
    node.make_folder(folder + "/crio/cpu/cpu13/power");
    const auto saved = must(read_crio_saved(HostPaths::under(node.root())));
    ASSERT_EQ(saved.size(), 1U);
    EXPECT_EQ(saved[0].cpu, 12);
    EXPECT_EQ(saved[0].value, "powersave");
  }
}

}  // namespace
}  // namespace cpuwarden::test
