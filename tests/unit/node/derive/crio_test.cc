// What CRI-O's and OpenShift's annotations do to the checks.
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

// `du` has CPUs 2-3 under CRI-O, and `cu` has 4. CPU 0 is reserved.
class UnderCrio : public testing::Test, protected Scene {
 protected:
  UnderCrio() {
    pin("du", "2-3").pin("cu", "4").bind("cu");
    bind("du", 2).has_runtime_class = true;
    container().path = "/du/crio-1.scope";
  }

  ContainerCgroup& container() { return cgroups.at(uid_of("du")).containers.at(id_of("du")); }
  Pod& du() { return objects.pods.at(uid_of("du")); }
};

TEST_F(UnderCrio, SharedCpusAreReservedOnesForTheNamedContainer) {
  container().cpus = cpus("0,2-3");
  for (const auto& [key, value, findings] : {std::tuple{"cpu-shared.crio.io/app", "enable", 0U},
                                             {"cpu-shared.crio.io/app", "no", 1U},
                                             {"cpu-shared.crio.io/other", "enable", 1U}}) {
    du().annotations = {{key, value}};
    EXPECT_EQ(check("cpuset_drift").size(), findings) << key << value;
  }
  du().annotations = {{"cpu-shared.crio.io/app", "enable"}};
  container().cpus = cpus("0-7");
  EXPECT_EQ(one("cpuset_drift").cpus, cpus("1,4-7"));
  container() = {.path = "/du/cri-containerd-1.scope", .has_tasks = true, .cpus = cpus("0,2-3")};
  EXPECT_EQ(one("cpuset_drift").cpus, CpuSet{0});
}

TEST_F(UnderCrio, APodThatWasPromisedNoQuotaHasNotEvenItsLimit) {
  container().details.quota = CfsQuota{200'000};
  EXPECT_TRUE(check("cpu_quota_drift").empty());
  du().annotations = {{"cpu-quota.crio.io/app", "disable"}};
  EXPECT_EQ(one("cpu_quota_drift").expected, "max");
  du().has_runtime_class = false;
  EXPECT_TRUE(check("cpu_quota_drift").empty());
}

TEST_F(UnderCrio, AContainerThatIsNotPinnedMayHaveItsQuotaLifted) {
  cpu_ledger = {.policy = "none"};
  container().details.quota = CfsQuota{};
  EXPECT_EQ(one("cpu_quota_drift").actual, "max");
  du().annotations = {{"cpu-quota.crio.io", "disable"}};
  EXPECT_TRUE(check("cpu_quota_drift").empty());
}

TEST_F(UnderCrio, APromisedPartitionMustBeIsolatedWhileItsContainerRuns) {
  sources[Source::kIsolation] = SourceStatus::ok();
  isolation.invalid_partitions = {{}, ""};
  topology.partitioned = CpuSet{2};
  EXPECT_TRUE(check("isolation_gap").empty());
  du().annotations = {{"cpu-load-balancing.crio.io", "disable"}};
  EXPECT_EQ(one("isolation_gap").cpus, CpuSet{3});
  container().has_tasks = false;
  EXPECT_TRUE(check("isolation_gap").empty());
  container().has_tasks = true;
  topology.partitioned.reset();
  EXPECT_TRUE(check("isolation_gap").empty());
}

TEST_F(UnderCrio, TheManagementAnnotationCountsOnlyWithWorkloadPartitioning) {
  start("router", "0").bind("router").annotations = {
      {"target.workload.openshift.io/management", "{}"}};
  details("router").quota = CfsQuota{5000};
  EXPECT_EQ(one("cpuset_drift").pod, "router");
  EXPECT_EQ(one("cpu_quota_drift").pod, "router");
  configure("workloadPinning", "true");
  EXPECT_TRUE(check("cpuset_drift").empty() && check("cpu_quota_drift").empty());
  EXPECT_EQ(start("router", "0-7").one("cpuset_drift").severity, Severity::kCritical);
}

}  // namespace
}  // namespace cpuwarden::test
