#include "tests/support/cluster_text.h"
#include "tests/support/expect.h"
#include "tests/support/queue_text.h"

namespace cpuwarden::test {
namespace {

const std::string kRunningGroup =
    pod_group("sim", "Running") + batch_pod("sim-0", of_pod_group("sim"));

bool is_accepted(int published, const std::string& more_pods) {
  const SavedCluster cluster(volcano_queue("batch", published) + kRunningGroup + more_pods);
  return cluster.check("quota_leaked").empty() && cluster.check("quota_undercounted").empty();
}

TEST(Volcano, CountsOnlyTheBoundUnfinishedPodsOfItsGroups) {
  const std::string others = batch_pod("done", of_pod_group("sim"), "Succeeded") +
                             batch_pod("waits", of_pod_group("sim"), "Pending", "") +
                             batch_pod("stranger");
  EXPECT_TRUE(is_accepted(2, others));
  EXPECT_FALSE(is_accepted(4, others));
  EXPECT_FALSE(is_accepted(0, others));
}

TEST(Volcano, ReleasesDifferOnTerminatingPodsAndInitContainers) {
  const std::string ending =
      batch_pod("ends", of_pod_group("sim") + ", deletionTimestamp: '2020-01-01T00:00:00Z'");
  EXPECT_TRUE(is_accepted(2, ending) && is_accepted(4, ending));
  EXPECT_FALSE(is_accepted(5, ending));
  const std::string with_init =
      batch_pod("init", of_pod_group("sim"), "Running",
                "nodeName: n, initContainers: [{resources: {requests: {cpu: 5}}}]");
  EXPECT_TRUE(is_accepted(4, with_init) && is_accepted(7, with_init));
  EXPECT_FALSE(is_accepted(3, with_init));
}

TEST(Volcano, ParentsAreChargedUpToTheRootEvenInACycle) {
  const SavedCluster tree(volcano_queue("root", 2) + volcano_queue("lab", 2) +
                          volcano_queue("batch", 2, "lab") + kRunningGroup);
  EXPECT_EQ(tree.line("root", "cpu").used.decimal(), "2");
  EXPECT_TRUE(tree.check("quota_leaked").empty());
  const SavedCluster cycle(volcano_queue("root", 0) + volcano_queue("lab", 2, "batch") +
                           volcano_queue("batch", 2, "lab") + kRunningGroup);
  EXPECT_EQ(cycle.line("lab", "cpu").used.decimal(), "2");
}

TEST(QuotaHeldIdle, APodGroupOnlyWhileItIsInqueueWithNoBoundPod) {
  const auto idle = [](const std::string& phase, const std::string& spec) {
    return SavedCluster(pod_group("sim", phase) +
                        batch_pod("p", of_pod_group("sim"), "Pending", spec))
        .check("quota_held_idle");
  };
  EXPECT_EQ(idle("Inqueue", "").at(0).object, "PodGroup/default/sim");
  EXPECT_TRUE(idle("Inqueue", "nodeName: n").empty());
  EXPECT_TRUE(idle("Pending", "").empty());
}

TEST(Volcano, ReleasesDifferOnPodsThatAreBoundAndNotYetRunning) {
  const std::string pulling = batch_pod("pulls", of_pod_group("sim"), "Pending");
  EXPECT_TRUE(is_accepted(2, pulling) && is_accepted(4, pulling));
  EXPECT_FALSE(is_accepted(1, pulling));
}

}  // namespace

}  // namespace cpuwarden::test
