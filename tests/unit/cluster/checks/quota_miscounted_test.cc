#include "tests/support/cluster_text.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

std::string pod(const std::string& spec, const std::string& status = "phase: Running",
                const std::string& metadata = "") {
  static int serial = 0;
  return fmt::format(
      "---\n{{apiVersion: v1, kind: Pod, metadata: {{name: p{}, namespace: team, {}}}, spec: "
      "{{{}}}, status: {{{}}}}}\n",
      ++serial, metadata, spec, status);
}

std::string resource_quota(const std::string& used, const std::string& spec = "") {
  return fmt::format(
      "---\n{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: q, namespace: team}}, spec: "
      "{{{}}}, status: {{used: {{{}}}}}}}\n",
      spec, used);
}

const std::string kOneCpu = "containers: [{name: c, resources: {requests: {cpu: 1}}}]";
const std::string kWithSidecar =
    "overhead: {cpu: 250m}, containers: [{resources: {requests: {cpu: 2}}}], initContainers: "
    "[{restartPolicy: Always, resources: {requests: {cpu: 1}}}, {resources: {requests: {cpu: 4}}}]";

std::string cpu_used_by(const std::string& pods) {
  return SavedCluster(resource_quota("cpu: 0") + pods).line("q", "cpu").used.decimal();
}

TEST(QuotaMiscounted, AboveIsALeakAndBelowAnUndercount) {
  const SavedCluster cluster(
      resource_quota("pods: 3, cpu: 500m, services: 9, requests.storage: 1Gi") + pod(kOneCpu));
  ASSERT_EQ(cluster.check("quota_leaked").size(), 1U);
  EXPECT_EQ(cluster.check("quota_leaked")[0].resource, "pods");
  EXPECT_EQ(cluster.check("quota_undercounted").at(0).expected, "1");
}

TEST(ResourceQuota, CountsTheEffectiveRequest) {
  EXPECT_EQ(cpu_used_by(pod(kWithSidecar)), "5250m");
  EXPECT_EQ(cpu_used_by(pod(kOneCpu + ", resources: {requests: {cpu: 3}}")), "3");
  const std::string was = "containerStatuses: [{name: c, resources: {requests: {cpu: ";
  EXPECT_EQ(cpu_used_by(pod(kOneCpu, was + "2}}}]")), "2");
  EXPECT_EQ(cpu_used_by(pod(kOneCpu, was + "500m}}}]")), "1");
  EXPECT_EQ(
      cpu_used_by(pod(
          kOneCpu, was + "500m}}}], conditions: [{type: PodResizePending, reason: Infeasible}]")),
      "500m");
}

TEST(ResourceQuota, APodCountsUntilItEndsOrItsDeletionIsOverdue) {
  const auto deleted = [](const char* at) {
    return fmt::format("deletionTimestamp: '{}', deletionGracePeriodSeconds: 30", at);
  };
  const std::string pods = pod(kOneCpu, "phase: Pending") + pod(kOneCpu, "phase: Failed") +
                           pod(kOneCpu, "", deleted("2020-01-01T00:00:00Z")) +
                           pod(kOneCpu, "", deleted("2200-01-01T00:00:00Z"));
  EXPECT_EQ(cpu_used_by(pods), "2");
  EXPECT_TRUE(
      SavedCluster(resource_quota("pods: 2, count/pods: 4") + pods).check("quota_leaked").empty());
}

TEST(PluginQuota, CountsRunningPodsWithNoSidecarsOrOverheadInEitherGroup) {
  for (const std::string group : {"scheduling.x-k8s.io", "scheduling.sigs.k8s.io"}) {
    const SavedCluster cluster("{apiVersion: " + group +
                               "/v1alpha1, kind: ElasticQuota, metadata: {name: q, namespace: "
                               "team}, status: {used: {cpu: 5}}}\n" +
                               pod(kWithSidecar) +
                               pod(kOneCpu + ", nodeName: n", "phase: Pending"));
    EXPECT_EQ(cluster.check("quota_leaked").at(0).expected, "4");
    EXPECT_TRUE(cluster.check("quota_runtime_stale").empty());
  }
}

TEST(QuotaMiscounted, ReleasesDifferWhileOneContainerGrowsAndAnotherShrinks) {
  for (const auto& [used, findings] : {std::pair{4, 1U}, {5, 0U}, {7, 0U}, {8, 1U}}) {
    const SavedCluster cluster(fmt::format(R"(
apiVersion: v1
kind: Pod
metadata: {{name: db, namespace: default}}
spec:
  containers: [{{name: a, resources: {{requests: {{cpu: 4}}}}}}, {{name: b, resources: {{requests: {{cpu: 1}}}}}}]
status:
  containerStatuses: [{{name: a, resources: {{requests: {{cpu: 1}}}}}}, {{name: b, resources: {{requests: {{cpu: 3}}}}}}]
---
{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: q, namespace: default}}, status: {{used: {{requests.cpu: {}}}}}}}
)",
                                           used));
    EXPECT_EQ(cluster.check("quota_leaked").size() + cluster.check("quota_undercounted").size(),
              findings)
        << used;
  }
}

}  // namespace
}  // namespace cpuwarden::test
