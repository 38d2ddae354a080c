#include "tests/support/cluster_text.h"
#include "tests/support/expect.h"
#include "tests/support/queue_text.h"

namespace cpuwarden::test {
namespace {

const std::string kBystander = batch_pod("bystander");

std::string owned_by(const std::string& kind, const std::string& api = "batch/v1") {
  return fmt::format("ownerReferences: [{{apiVersion: {}, kind: {}, name: job, uid: u1}}]", api,
                     kind);
}

std::string reserved_by(const WorkloadText& workload) {
  return SavedCluster(cluster_queue(0, 0) + workload.str()).line("main", "cpu").used.decimal();
}

bool is_idle(const WorkloadText& workload, const std::string& pods = "") {
  return !SavedCluster(workload.str() + kBystander + pods).check("quota_held_idle").empty();
}

TEST(Kueue, BothKindsOfQueueAreRecomputedInBothVersions) {
  for (const std::string version : {"v1beta1", "v1beta2"}) {
    SCOPED_TRACE(version);
    const std::string workloads =
        WorkloadText{.version = version}.str() +
        WorkloadText{
            .name = "waits", .cpus = "2", .conditions = {"QuotaReserved"}, .version = version}
            .str();
    const SavedCluster right(cluster_queue(10, 8, version) + local_queue(10, 8, version) +
                             workloads);
    EXPECT_TRUE(right.check("quota_leaked").empty() && right.check("quota_undercounted").empty());

    const SavedCluster wrong(cluster_queue(12, 10, version) + local_queue(10, 7, version) +
                             workloads);
    ASSERT_EQ(wrong.check("quota_leaked").size(), 1U);
    EXPECT_EQ(wrong.check("quota_leaked")[0].message,
              "ClusterQueue/main shows 12 of cpu of flavor spot reserved, and its Workloads add up "
              "to 10");
    const Finding low = wrong.check("quota_undercounted").at(0);
    EXPECT_EQ(low.object, "LocalQueue/default/local");
    EXPECT_TRUE(mentions(low.message, "7 of cpu of flavor spot admitted"));
  }
}

TEST(Kueue, OnlyAnActiveUnfinishedReservationIsCharged) {
  EXPECT_EQ(reserved_by({}), "8");
  EXPECT_EQ(reserved_by({.conditions = {"QuotaReserved", "Evicted"}}), "8");
  EXPECT_EQ(reserved_by({.conditions = {"QuotaReserved", "Finished"}}), "0");
  EXPECT_EQ(reserved_by({.conditions = {}}), "0");
  EXPECT_EQ(reserved_by({.spec = "active: false"}), "0");
}

TEST(Kueue, ReclaimedPodsAreDividedOutInMillicores) {
  EXPECT_EQ(reserved_by({.cpus = "1003m", .status = "reclaimablePods: [{name: main, count: 1}]"}),
            "750m");
  EXPECT_EQ(reserved_by({.status = "reclaimablePods: [{name: main, count: 9}]"}), "0");
}

TEST(Kueue, ReclaimedPodsThatStillRunAreAnUndercount) {
  const std::string workload =
      WorkloadText{.status = "reclaimablePods: [{name: main, count: 3}]"}.str() +
      batch_pod("a", of_workload("train"));
  EXPECT_TRUE(SavedCluster(workload + batch_pod("b", of_workload("train"), "Succeeded"))
                  .check("quota_undercounted")
                  .empty());
  const Finding finding = SavedCluster(workload + batch_pod("b", of_workload("train")))
                              .check("quota_undercounted")
                              .at(0);
  EXPECT_EQ(finding.expected, "2");
  EXPECT_EQ(finding.actual, "1");
}

TEST(Kueue, AnUnknownVersionIsUnreadableAndBlindsNothingElse) {
  const SavedCluster cluster(cluster_queue(8, 8) + WorkloadText{.version = "v2"}.str() +
                             kBystander);
  EXPECT_TRUE(cluster.sources.failed(Source::kKueue));
  EXPECT_TRUE(mentions(cluster.sources[Source::kKueue].detail, "upgrade cpuwarden"));
  EXPECT_TRUE(cluster.check("quota_leaked").empty());
  EXPECT_TRUE(cluster.sources.ok(Source::kPods));
}

TEST(QuotaHeldIdle, AWorkloadWhosePodsAreGoneOrFinished) {
  const WorkloadText evicted{.conditions = {"QuotaReserved", "Evicted"},
                             .metadata = owned_by("Job"),
                             .status = "admissionChecks: [{state: Pending}]"};
  const Finding finding = SavedCluster(evicted.str() + kBystander).check("quota_held_idle").at(0);
  EXPECT_EQ(
      finding.message,
      "Workload/default/train was evicted, still reserves 8 of cpu in queue main, and has no pods");
  EXPECT_TRUE(is_idle({.metadata = owned_by("Job")}, batch_pod("a", owned_by("Job"), "Failed")));
  EXPECT_TRUE(is_idle({.metadata = owned_by("Pod", "v1")}, batch_pod("job", "uid: another")));
  EXPECT_TRUE(is_idle({.metadata = owned_by("JobSet", "jobset.x-k8s.io/v1alpha2")}));
}

TEST(QuotaHeldIdle, NotWhileAnyPodMayBeItsOwn) {
  EXPECT_FALSE(
      is_idle({.metadata = owned_by("Job")}, batch_pod("a", owned_by("Job"), "Pending", "")));
  EXPECT_FALSE(is_idle({.metadata = owned_by("Pod", "v1")}, batch_pod("job", "uid: u1")));
  EXPECT_FALSE(is_idle({}, batch_pod("a", of_workload("train"))));
  EXPECT_FALSE(is_idle({.metadata = owned_by("JobSet", "jobset.x-k8s.io/v1alpha2")},
                       batch_pod("job-workers-0-0")));
  EXPECT_FALSE(is_idle({.metadata = owned_by("Custom", "example.com/v1")}));
}

TEST(QuotaHeldIdle, NotWhileItIsNewAwaitsACheckOrRunsElsewhere) {
  EXPECT_FALSE(is_idle({.changed = rfc3339(std::chrono::system_clock::now() - 10min)}));
  EXPECT_FALSE(
      is_idle({.conditions = {"QuotaReserved"}, .status = "admissionChecks: [{state: Pending}]"}));
  EXPECT_FALSE(is_idle({.status = "clusterName: worker1"}));
  EXPECT_TRUE(is_idle({.status = "admissionChecks: [{state: Ready}]"}));
}

std::string pods_of_the_job(int count) {
  std::string pods;
  for (int i = 0; i < count; ++i) {
    pods += batch_pod(fmt::format("job-{}", i), owned_by("Job"));
  }
  return pods;
}

TEST(Kueue, AJobMayNotRunMorePodsThanWereAdmitted) {
  const std::string workload = WorkloadText{.metadata = owned_by("Job")}.str();
  EXPECT_TRUE(SavedCluster(workload + pods_of_the_job(4)).check("quota_undercounted").empty());
  EXPECT_EQ(SavedCluster(workload + pods_of_the_job(5)).check("quota_undercounted").at(0).message,
            "Workload/default/train runs 5 pods, and is charged for 4");
  std::string of_a_tenant = batch_pod("claims", owned_by("Job"));
  of_a_tenant.replace(of_a_tenant.find("default"), 7, "tenant");
  EXPECT_TRUE(SavedCluster(workload + pods_of_the_job(4) + of_a_tenant)
                  .check("quota_undercounted")
                  .empty());
}

TEST(Kueue, APodThatOwnsTheWorkloadBesideItsStatefulSetCountsOnce) {
  const std::string set = "{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: u1}";
  std::string owners = set;
  std::string pods;
  for (int i = 0; i < 4; ++i) {
    owners += fmt::format(", {{apiVersion: v1, kind: Pod, name: db-{0}, uid: p{0}}}", i);
    pods +=
        batch_pod(fmt::format("db-{}", i), fmt::format("uid: p{}, ownerReferences: [{}]", i, set));
  }
  const WorkloadText workload{.metadata = fmt::format("ownerReferences: [{}]", owners)};
  EXPECT_TRUE(SavedCluster(workload.str() + pods).check("quota_undercounted").empty());
}

TEST(Kueue, ASecondWorkloadOfOneJobIsIdleUnlessItsPodsNeedBoth) {
  const auto both = [](const std::string& owner) {
    return WorkloadText{.name = "new", .changed = "2021-01-01T00:00:00Z", .metadata = owner}.str() +
           WorkloadText{.name = "old", .metadata = owner}.str();
  };
  const auto idle =
      SavedCluster(both(owned_by("Job")) + pods_of_the_job(4)).check("quota_held_idle");
  ASSERT_EQ(idle.size(), 1U);
  EXPECT_EQ(idle[0].object, "Workload/default/old");
  const SavedCluster large(both(owned_by("Job")) + pods_of_the_job(7));
  EXPECT_TRUE(large.check("quota_held_idle").empty() && large.check("quota_undercounted").empty());
  EXPECT_TRUE(SavedCluster(both(owned_by("LeaderWorkerSet", "leaderworkerset.x-k8s.io/v1")) +
                           batch_pod("job-0"))
                  .check("quota_held_idle")
                  .empty());
}

TEST(Kueue, AParentIsNotChargedBesideItsVariant) {
  const WorkloadText parent{
      .metadata = "uid: u1, labels: {kueue.x-k8s.io/concurrent-admission-parent: 'true'}"};
  const WorkloadText variant{.name = "variant",
                             .metadata = owned_by("Workload", "kueue.x-k8s.io/v1beta2")};
  EXPECT_EQ(SavedCluster(cluster_queue(0, 0) + parent.str() + variant.str())
                .line("main", "cpu")
                .used.decimal(),
            "8");
  EXPECT_EQ(reserved_by(parent), "8") << "the label alone is the tenant's word";
}

}  // namespace

}  // namespace cpuwarden::test
