#include <random>

#include "tests/e2e/cluster.h"
#include "tests/support/cluster_text.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {
namespace {

// Against the real API server and quota controller. No pod here is ever scheduled.
class Quotas : public InLab {
 protected:
  static Arguments access() {
    return {"--grace", "0", "--kubeconfig", lab_file("admin.kubeconfig")};
  }
  static Document audit() {
    return must(Document::parse(
        run(Arguments{cpuwarden_binary(), "cluster", "--once", "--output", "json"} + access())
            .out));
  }

  [[nodiscard]] std::string shipped_account() const {
    return files.write("kubeconfig", cluster_audit_kubeconfig());
  }

  NodeFiles files;
};

std::string varied_pod(unsigned seed) {
  std::mt19937 random(seed);
  const auto pick = [&](const Arguments& choices) { return choices[random() % choices.size()]; };
  const bool best_effort = seed % 7 == 0;
  const auto container = [&](const std::string& name, const std::string& more) {
    const std::string resources =
        pick({"", "requests: {cpu: 100m}", "requests: {cpu: 0.3, memory: 1.5Gi}, limits: {cpu: 2}",
              "limits: {cpu: 1, memory: 100M, ephemeral-storage: 1Gi}",
              "limits: {memory: 64Mi, hugepages-2Mi: 4Mi, x.io/gpu: 2}"});
    return fmt::format("{{name: {}, image: none, resources: {{{}}}, {}}}", name,
                       best_effort ? "" : resources, more);
  };
  std::string spec = "containers: [" + container("a", "") + ", " + container("b", "") + "], ";
  if (seed % 3 == 0) {
    spec += "initContainers: [" + container("s", "restartPolicy: Always") + ", " +
            container("i", "") + "], ";
  }
  if (seed % 11 == 1) {
    spec =
        "containers: [{name: a, image: none}], resources: {requests: {cpu: 3}, limits: {cpu: 4}}, ";
  }
  for (const char* choice :
       {"activeDeadlineSeconds: 9999, ", "priorityClassName: high, ", "runtimeClassName: heavy, ",
        "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
        "[{topologyKey: k, namespaces: [x]}]}}, "}) {
    spec += pick({choice, "", ""});
  }
  return fmt::format(
      "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: p{}, namespace: team}}, spec: "
      "{{{}schedulerName: none}}}}\n",
      seed, spec);
}

std::string scoped_quotas() {
  const std::string basic =
      "pods: 9k, cpu: 9k, requests.memory: 9Ti, limits.cpu: 9k, limits.memory: 9Ti";
  const std::string by_class =
      "hard: {" + basic +
      "}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: ";
  std::string all;
  int serial = 0;
  for (const std::string& spec :
       Arguments{"hard: {" + basic +
                     ", count/pods: 9k, hugepages-2Mi: 9Ti, requests.x.io/gpu: 9k, "
                     "limits.ephemeral-storage: 9Ti, secrets: 9}",
                 "hard: {pods: 9k}, scopes: [BestEffort]",
                 "hard: {" + basic + "}, scopes: [NotBestEffort, Terminating]",
                 "hard: {" + basic + "}, scopes: [NotTerminating]",
                 "hard: {" + basic + "}, scopes: [CrossNamespacePodAffinity]",
                 by_class + "In, values: [high]}]}", by_class + "NotIn, values: [high]}]}",
                 by_class + "Exists}]}", by_class + "DoesNotExist}]}"}) {
    all += fmt::format(
        "---\n{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: q{}, namespace: team}}, "
        "spec: {{{}}}}}\n",
        ++serial, spec);
  }
  return all;
}

TEST_F(Quotas, RecomputedUseEqualsTheControllersAndALeakIsFound) {
  apply_yaml(
      "{apiVersion: v1, kind: Namespace, metadata: {name: team}}\n---\n"
      "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: "
      "9}\n---\n"
      "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: heavy}, handler: h, "
      "overhead: {podFixed: {cpu: 250m, memory: 10Mi}}}");
  kubectl({"wait", "--for=create", "-n", "team", "serviceaccount/default"});
  std::string pods;
  for (unsigned seed = 0; seed < 300; ++seed) {
    pods += varied_pod(seed);
  }
  kubectl({"create", "-f", "-"}, pods);
  for (const char* pod : {"p2", "p3", "p4"}) {
    kubectl({"patch", "pod", "-n", "team", pod, "--subresource=status", "-p",
             R"({"status":{"phase":"Succeeded"}})"});
  }
  kubectl({"create", "-f", "-"}, scoped_quotas());

  constexpr std::size_t kLines = 45;
  ASSERT_TRUE(eventually([] { return audit()["quotas"].items().size() == kLines; }))
      << audit().root().dump();
  for (const Document report = audit(); const Json line : report["quotas"].items()) {
    EXPECT_EQ(line["used"].text(), line["published_used"].text()) << line.dump();
    EXPECT_NE(line["used"].text(), "0") << line.dump();
  }

  lab({"stop-controllers"});
  kubectl({"delete", "pods", "-n", "team", "p10", "p11", "p12"});
  const Document leaking = audit();
  lab({"start-controllers"});
  EXPECT_TRUE(mentions(
      leaking["findings"].dump(),
      R"("object":"ResourceQuota/team/q1","resource":"pods","expected":"294","actual":"297")"));
  EXPECT_TRUE(eventually([] { return audit()["findings"].items().empty(); }));
}

TEST_F(Quotas, TwoReplicasFindTheStaleRuntimeThroughACrd) {
  Agent first(access(), {}, "cluster");
  apply_yaml(R"({apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
    metadata: {name: elasticquotas.scheduling.sigs.k8s.io, annotations: {api-approved.kubernetes.io: "unapproved, for tests"}},
    spec: {group: scheduling.sigs.k8s.io, scope: Namespaced, names: {kind: ElasticQuota, plural: elasticquotas}, versions:
      [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}})");
  kubectl({"wait", "--for=condition=Established", "crd", "--all"});
  apply_yaml("{apiVersion: v1, kind: Node, metadata: {name: paged}, spec: {unschedulable: true}}");
  apply_yaml(founding_case());
  Agent second({"--grace", "0", "--kubeconfig", shipped_account()}, {}, "cluster");

  const Json stale = first.await_finding("quota_runtime_stale", "borrower");
  EXPECT_EQ(stale["expected"].text(), "10Mi");
  EXPECT_EQ(second.await_finding("quota_runtime_stale", "borrower")["id"].text(),
            stale["id"].text());
  EXPECT_TRUE(mentions(first.await_finding("quota_overused", "borrower")["advice"].text(),
                       "default/early"));
  EXPECT_FALSE(second.report()["sources"].dump().contains(R"("state":"error")"));
  EXPECT_EQ(first.metric("quota_runtime", {"borrower"}), 10 << 20);
  const Finished lint = run({"promtool", "check", "metrics"}, first.get("/metrics").body);
  EXPECT_EQ(lint.status, 0) << lint.out << lint.err;

  kubectl({"delete", "pods", "early", "late", "--force"});
  EXPECT_TRUE(eventually([&] { return findings_of(first.report(), "quota_overused").empty(); }));
  kubectl({"delete", "crd", "elasticquotas.scheduling.sigs.k8s.io"});
  kubectl({"delete", "node", "paged"});
}

}  // namespace
}  // namespace cpuwarden::test
