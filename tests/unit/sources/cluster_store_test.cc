#include "agent/sources/cluster/cluster_store.h"

#include <malloc.h>

#include "agent/findings/finding_tracker.h"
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

TEST(ClusterStore, AuditsKeepNothingOfQuotasWhoseNamesNeverRepeat) {
  const ObjectType quota_type{"", "v1", "ResourceQuota", "resourcequotas"};
  ClusterSnapshot cluster;
  cluster.sources[Source::kPods] = cluster.sources[Source::kResourceQuotas] = SourceStatus::ok();
  ClusterStore pods(kPodType, cluster);
  ClusterStore quotas(quota_type, cluster);
  FindingTracker tracker;
  int teams = 0;
  const auto heap_after = [&](int count) {
    for (const int end = teams + count; teams < end; ++teams) {
      const Document pod = must(Document::parse(fmt::format(
          R"({{"metadata":{{"name":"p{0}","namespace":"team-{0}","labels":{{"quota.scheduling.koordinator.sh/name":"q{0}"}}}},)"
          R"("spec":{{"priorityClassName":"c{0}","containers":[{{"resources":{{"requests":{{"example.com/r{0}":"1"}}}}}}]}}}})",
          teams)));
      const Document quota = must(Document::parse(fmt::format(
          R"({{"metadata":{{"name":"q{0}","namespace":"team-{0}"}},"spec":{{"hard":{{"pods":"9"}}}},)"
          R"("status":{{"hard":{{"pods":"9"}},"used":{{"pods":"5"}}}}}})",
          teams)));
      pods.put(kPodType, pod.root());
      quotas.put(quota_type, quota.root());
      cluster.now.monotonic += 5s;
      derive(cluster);
      tracker.update(run_checks(cluster), cluster.now);
      pods.erase(kPodType, pod.root());
      quotas.erase(quota_type, quota.root());
    }
    return static_cast<double>(mallinfo2().uordblks);
  };
  constexpr int kTeams = 5000;
  const double settled = heap_after(100);
  EXPECT_LT((heap_after(kTeams) - settled) / kTeams, 8);
  EXPECT_EQ(tracker.pending_ids().size(), 1U);
}

}  // namespace
}  // namespace cpuwarden::test
