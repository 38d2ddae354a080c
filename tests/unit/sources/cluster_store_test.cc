#include "agent/sources/cluster/cluster_store.h"

#include "agent/io/documents.h"
#include "agent/sources/objects/collections.h"
#include "tests/support/cluster_text.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

TEST(ClusterStore, AQuotaLabelIsStoredOnceAndFreedWithItsLastPod) {
  ClusterSnapshot cluster;
  ClusterStore store(kPodType, cluster);
  const auto pod = [](const std::string& name, const std::string& quota) {
    return must(parse_documents(quota_pod(name, quota, "1Mi"))).at(0);
  };
  store.put(kPodType, pod("stays", "team").root());
  const std::size_t names = SharedName::count();
  store.put(kPodType, pod("twin", "team").root());
  EXPECT_EQ(SharedName::count(), names);
  for (int i = 0; i < 100; ++i) {
    store.put(kPodType, pod("job", std::to_string(i)).root());
    EXPECT_EQ(SharedName::count(), names + 1);
  }
  store.erase(kPodType, pod("job", "").root());
  store.erase(kPodType, pod("twin", "").root());
  EXPECT_EQ(SharedName::count(), names);
  EXPECT_EQ(cluster.objects.pods.at("default/stays").quota_label.view(), "team");
}

}  // namespace
}  // namespace cpuwarden::test
