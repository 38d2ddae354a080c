#include <algorithm>

#include "tests/e2e/cluster.h"
#include "tests/support/queue_text.h"

namespace cpuwarden::test {
namespace {

struct CustomType {
  std::string kind;
  std::string scope = "Namespaced";
};

// With no schema and no status subresource, so that a test can play the controller.
void install_types(const std::string& group, const std::string& version,
                   const std::vector<CustomType>& types) {
  std::string yaml;
  for (const auto& [kind, scope] : types) {
    std::string plural = kind + "s";
    std::ranges::transform(plural, plural.begin(), [](unsigned char c) { return std::tolower(c); });
    yaml += fmt::format(
        "---\n{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: "
        "{{name: {0}.{1}, labels: {{test: queues}}}}, spec: {{group: {1}, scope: {2}, names: "
        "{{kind: {3}, plural: {0}}}, versions: [{{name: {4}, served: true, storage: true, schema: "
        "{{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: "
        "true}}}}}}]}}}}\n",
        plural, group, scope, kind, version);
  }
  apply_yaml(yaml);
  kubectl({"wait", "--for=condition=Established", "crd", "--all"});
  // Discovery lists a group a moment after its types are established.
  ASSERT_TRUE(eventually(
      [&] { return kubectl({"get", "--raw", "/apis"}).contains(group + "/" + version); }));
}

void install_kueue(const std::string& version) {
  install_types("kueue.x-k8s.io", version,
                {{"ClusterQueue", "Cluster"}, {"LocalQueue"}, {"Workload"}});
}

std::string state_of(const AgentClient& agent, std::string_view source) {
  return agent.report()["sources"][source]["state"].text();
}

bool closes(const AgentClient& agent, std::string_view kind) {
  return eventually([&] { return findings_of(agent.report(), kind).empty(); });
}

// Against the real API server, with the chart's account. Pods are bound to a Node that has no
// kubelet.
class BatchQueues : public InLab {
 protected:
  void SetUp() override {
    InLab::SetUp();
    if (!IsSkipped()) {
      apply_accounts("neighbours.kueue=true,neighbours.volcano=true,neighbours.whereabouts=true");
    }
  }

  void TearDown() override {
    if (!IsSkipped()) {
      remove_types();
      kubectl({"delete", "pods", "--field-selector", "spec.nodeName=paged", "--force"});
      kubectl({"delete", "node", "paged", "--ignore-not-found"});
    }
  }

  static void remove_types() { kubectl({"delete", "crd", "-l", "test=queues"}); }

  [[nodiscard]] Arguments access() const {
    apply_yaml(
        "{apiVersion: v1, kind: Node, metadata: {name: paged}, spec: {unschedulable: true}}");
    return {"--grace", "0", "--kubeconfig", files.write("kubeconfig", cluster_audit_kubeconfig())};
  }

  Scratch files;
};

TEST_F(BatchQueues, KueueIsPickedUpLaterInEitherVersion) {
  Agent agent(access(), {}, "cluster");
  for (const std::string version : {"v1beta1", "v1beta2"}) {
    SCOPED_TRACE(version);
    ASSERT_TRUE(eventually([&] { return state_of(agent, "kueue") == "absent"; }));
    install_kueue(version);
    apply_yaml(WorkloadText{.version = version}.str() + cluster_queue(8, 8, version) +
               local_queue(8, 6, version));
    EXPECT_EQ(agent.await_finding("quota_undercounted", "admitted")["actual"].text(), "6");
    agent.await_finding("quota_held_idle", "Workload/default/train");
    EXPECT_EQ(agent.metric("quota_used", {R"(quota="main")", R"(flavor="spot")"}), 8);

    apply_yaml(batch_pod("trainer", of_workload("train")));
    EXPECT_TRUE(closes(agent, "quota_held_idle"));
    apply_yaml(WorkloadText{.conditions = {"QuotaReserved", "Finished"}, .version = version}.str());
    EXPECT_EQ(agent.await_finding("quota_leaked", "ClusterQueue/main")["expected"].text(), "0");

    kubectl({"delete", "pod", "trainer", "--force"});
    remove_types();
    EXPECT_TRUE(closes(agent, "quota_leaked"));
  }
}

TEST_F(BatchQueues, AnUnknownVersionIsAnErrorUnlessItsSourceIsOff) {
  install_kueue("v9");
  const Arguments once = Arguments{cpuwarden_binary(), "cluster", "--once"} + access();
  const Finished blind = run(once);
  EXPECT_EQ(blind.status, 2);
  EXPECT_TRUE(mentions(blind.out, "v9"));
  EXPECT_NE(run(once + Arguments{"--sources.disable", "kueue"}).status, 2);
}

TEST_F(BatchQueues, VolcanoAndWhereaboutsFollowTheirPods) {
  install_types("scheduling.volcano.sh", "v1beta1", {{"Queue", "Cluster"}, {"PodGroup"}});
  install_types("whereabouts.cni.cncf.io", "v1alpha1", {{"IPPool"}});
  const Arguments flags = access();
  apply_yaml(batch_pod("sim-0", of_pod_group("sim")) + pod_group("sim", "Inqueue") +
             volcano_queue("batch", 2) + address_pool({{7, "sim-0"}}));
  Agent agent(flags, {}, "cluster");
  EXPECT_EQ(state_of(agent, "volcano") + state_of(agent, "whereabouts"), "okok");
  EXPECT_FALSE(agent.report()["findings"].dump().contains("sim"));

  kubectl({"delete", "pod", "sim-0", "--force"});
  EXPECT_EQ(agent.await_finding("quota_leaked", "Queue/batch")["actual"].text(), "2");
  EXPECT_EQ(agent.await_finding("ip_leaked")["actual"].text(), "192.0.2.7");
  apply_yaml(address_pool({}));
  EXPECT_TRUE(closes(agent, "ip_leaked"));
}

TEST_F(BatchQueues, ClaimsAreChargedAsTheQuotaControllerDoes) {
  const std::string key = "gpu.deviceclass.resource.k8s.io/devices";
  const Agent agent(access(), {}, "cluster");
  apply_yaml(resource_claim("two", "exactly: {deviceClassName: gpu, count: 2}") +
             resource_claim("all", "exactly: {deviceClassName: gpu, allocationMode: All}") +
             resource_claim("either",
                            "firstAvailable: [{name: a, deviceClassName: gpu, count: 4}, {name: b, "
                            "deviceClassName: gpu}]"));
  apply_yaml("{apiVersion: v1, kind: ResourceQuota, metadata: {name: devices}, spec: {hard: {" +
             key + ": 99}}}");
  EXPECT_TRUE(eventually([&] {
    return agent.metric("quota_used", {key}) == 38 &&
           agent.metric("quota_published_used", {key}) == 38;
  })) << agent.report().root().dump();
  kubectl({"delete", "resourcequota/devices", "resourceclaim/two", "resourceclaim/all",
           "resourceclaim/either"});
}

}  // namespace

}  // namespace cpuwarden::test
