#include "tests/support/expect.h"
#include "tests/support/owned_node.h"

namespace cpuwarden::test {
namespace {

class Nri : public testing::Test, protected OwnedNode {
 protected:
  // Saves the cache, and starts each pod where the cache puts it.
  void place(std::string_view policy, const std::vector<NriPod>& pods) const {
    write(kNriCachePath, nri_cache(policy, pods));
    for (const NriPod& pod : pods) {
      start(pod.name, pod.cpuset);
    }
  }

  const NriPod du{.name = "du", .cpuset = cpus("2-3"), .exclusive = cpus("2-3")};
  const NriPod web{.name = "web", .cpuset = cpus("4-7"), .qos = "Burstable"};
};

TEST_F(Nri, AGrantIsOwnedMayDriftAndMayLeak) {
  place("topology-aware", {du, web});
  EXPECT_EQ(findings(kDeclared), Lines{"epp_drift  du 2-3"});
  start("du", cpus("2-4"));
  EXPECT_EQ(findings(), Lines{"cpuset_drift nri du 4"});
  remove_cgroup("du");
  EXPECT_EQ(findings(), Lines{"core_leaked nri du 2-3"});
}

TEST_F(Nri, ASharedContainerMayLagButNotReachAGrant) {
  place("topology-aware", {du, web});
  start("web", cpus("1,4-7"));
  EXPECT_EQ(findings(), Lines{});
  start("web", cpus("3-7"));
  EXPECT_EQ(findings(), Lines{"cpuset_drift nri web 3"});
}

TEST_F(Nri, MixedHiddenAndPreservedCpusetsAreByDesign) {
  place("topology-aware",
        {{.name = "mixed", .cpuset = cpus("1,6-7"), .exclusive = {1}, .shared_millis = 500},
         {.name = "half",
          .cpuset = {2},
          .exclusive = cpus("2-3"),
          .annotation = "hide-hyperthreads.resource-policy.nri.io/pod"},
         {.name = "free",
          .cpuset = cpus("0-7"),
          .annotation = "cpu.preserve.resource-policy.nri.io/container.app"}});
  EXPECT_EQ(findings(), Lines{});
  EXPECT_EQ(exclusive(), cpus("1-3"));
  start("mixed", cpus("6-7"));
  EXPECT_EQ(findings(), Lines{"cpuset_drift nri mixed 1"});
}

TEST_F(Nri, APolicyThatSetsNoCpusetOwnsNothing) {
  write(kNriCachePath, nri_cache("topology-aware", {{.name = "du", .exclusive = cpus("2-3")}}));
  start("du", cpus("0-7"));
  EXPECT_EQ(findings(), Lines{});
  EXPECT_EQ(exclusive(), CpuSet{});
}

TEST_F(Nri, OnlyABalloonWithOneGuaranteedContainerIsExclusive) {
  place("balloons", {du,
                     {"a", cpus("4-5")},
                     {"b", cpus("4-5")},
                     {.name = "web", .cpuset = cpus("6-7"), .qos = "Burstable"},
                     {"dns", {0}}});
  EXPECT_EQ(exclusive(), cpus("2-3"));
  EXPECT_EQ(findings(), Lines{});
  start("a", cpus("4-6"));
  EXPECT_EQ(findings(), Lines{"cpuset_drift nri a 6"});
}

TEST_F(Nri, BalloonsThatHaveMovedSinceTheCacheWasSavedStayWhereTheyAre) {
  place("balloons", {du, {"cu", {4}}, {.name = "web", .cpuset = cpus("6-7"), .qos = "Burstable"}});
  start("du", cpus("4-5"));
  start("cu", {2});
  EXPECT_EQ(findings(), Lines{});
  EXPECT_EQ(exclusive(), cpus("2,4-5"));
  start("web", cpus("0-7"));
  EXPECT_EQ(findings({"--correct", "cpusets"}), Lines{"cpuset_drift nri web 0-5"});
  EXPECT_FALSE(exists(path("state/journal.jsonl")));
}

TEST_F(Nri, AContainerThatJoinsABalloonUnsavedIsNoIntruder) {
  place("balloons", {du, web});
  start("late", cpus("2-3"));
  EXPECT_EQ(findings(), Lines{});
  start("late", cpus("0-7"));
  EXPECT_EQ(findings(), Lines{"cpuset_drift nri late 2-3"});
}

TEST_F(Nri, AContainerThatBalloonsGaveNoCpusetEndsNoCheck) {
  place("balloons", {du, web, {.name = "probe"}});
  start("probe", cpus("0-7"));
  EXPECT_EQ(findings(), Lines{});
  EXPECT_EQ(exclusive(), cpus("2-3"));
  start("du", cpus("0-7"));
  EXPECT_EQ(findings(), Lines{"cpuset_drift nri du 0-1,4-7"});
}

TEST_F(Nri, BalloonsSavesNothingWhenAContainerStops) {
  place("balloons", {du, web});
  remove_cgroup("du");
  start("web", cpus("2-7"));
  EXPECT_EQ(findings(), Lines{});
}

TEST_F(Nri, AnUnknownVersionOrPolicyIsUnreadable) {
  for (const std::string& cache :
       {std::string(R"({"Version":"2"})"), nri_cache("other", {du}), std::string("{")}) {
    write(kNriCachePath, cache);
    const Audit seen = audit();
    EXPECT_TRUE(seen.sources.failed(Source::kNri)) << cache;
    EXPECT_EQ(seen.checks.at("cpuset_drift"), "nri is in error");
  }
}

}  // namespace

}  // namespace cpuwarden::test
