#include "tests/support/cluster_text.h"
#include "tests/support/expect.h"
#include "tests/support/queue_text.h"

namespace cpuwarden::test {
namespace {

const std::string kGpuClass =
    "---\n{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: "
    "{extendedResourceName: x.io/gpu}}\n" +
    batch_pod("bystander");
const std::string kTwoGpus = resource_claim("two", "exactly: {deviceClassName: gpu, count: 2}");
const std::string kByClass = "gpu.deviceclass.resource.k8s.io/devices";
const std::string kByResource = "requests.x.io/gpu";

SavedCluster charged(const std::string& key, int published, const std::string& objects,
                     const std::string& spec = "") {
  return SavedCluster(
      fmt::format("{{apiVersion: v1, kind: ResourceQuota, metadata: {{name: q, namespace: "
                  "default}}, spec: {{{}}}, status: {{used: {{{}: {}}}}}}}\n",
                  spec, key, published) +
      objects);
}

TEST(DeviceClaims, AreChargedTheMostThatTheyCanGet) {
  const std::string claims =
      kGpuClass + kTwoGpus +
      resource_claim("all", "exactly: {deviceClassName: gpu, allocationMode: All}") +
      resource_claim("either",
                     "firstAvailable: [{deviceClassName: gpu, count: 4}, {deviceClassName: gpu}, "
                     "{deviceClassName: nic, count: 9}]");
  for (const std::string& key : {kByClass, kByResource}) {
    EXPECT_EQ(charged(key, 39, claims).check("quota_leaked").at(0).expected, "38") << key;
  }
}

TEST(DeviceClaims, OnlyTheExtendedResourceRestsOnAFeatureGate) {
  EXPECT_TRUE(charged(kByResource, 0, kGpuClass + kTwoGpus).check("quota_undercounted").empty());
  EXPECT_EQ(charged(kByClass, 0, kGpuClass + kTwoGpus).check("quota_undercounted").size(), 1U);
}

TEST(DeviceClaims, NotTwiceNorInAScopeNorWhenNoneWereSaved) {
  const std::string pod =
      batch_pod("asks", "", "Running", "initContainers: [{resources: {limits: {x.io/gpu: 2}}}]");
  const std::string made =
      resource_claim("made", "exactly: {deviceClassName: gpu, count: 2}",
                     "annotations: {resource.kubernetes.io/extended-resource-claim: 'true'}, "
                     "ownerReferences: [{kind: Pod, name: asks}]");
  EXPECT_EQ(charged(kByResource, 2, kGpuClass + pod + made).line("q", kByResource).used.decimal(),
            "2");
  EXPECT_TRUE(charged(kByResource, 0, kGpuClass + kTwoGpus, "scopes: [NotTerminating]")
                  .line("q", kByResource)
                  .used.is_zero());
  EXPECT_TRUE(charged(kByClass, 2, pod).check("quota_leaked").empty());
}

}  // namespace

}  // namespace cpuwarden::test
