#include "agent/sources/koordinator/source.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

class Koordlet : public testing::Test, protected Scene {
 protected:
  Koordlet() {
    configure("cpuManagerPolicy", "none");
    cpu_ledger = {.policy = "none"};
    koordlet.name.ns = "koordinator-system";
    koordlet.labels = {{"koord-app", "koordlet"}};
  }

  Pod& classed(const std::string& name, const std::string& qos, std::string_view runs_on) {
    Pod& pod = start(name, runs_on).bind(name, 2);
    pod.labels[std::string(kKoordinatorClassLabel)] = qos;
    return pod;
  }

  Pod& given(const std::string& name, const std::string& qos, std::string_view list) {
    Pod& pod = classed(name, qos, list);
    pod.annotations[std::string(kKoordinatorCpusAnnotation)] =
        fmt::format(R"({{"cpuset":"{}"}})", list);
    return pod;
  }

  Scene& read() {
    koordinator_cpu_source().make_reader({})(*this);
    return pass(0s);
  }

  Pod& koordlet = bind("koordlet", 0);
};

TEST_F(Koordlet, APinnedPodIsOwnedAndMayDrift) {
  given("du", "LSR", "2-3");
  EXPECT_EQ(read().ownership.in(Pool::kExclusive), cpus("2-3"));
  EXPECT_TRUE(check("cpuset_drift").empty());
  const Finding finding = start("du", "0-7").one("cpuset_drift");
  EXPECT_EQ(finding.ledger, "koordinator_cpu");
  EXPECT_TRUE(mentions(finding.message, "Koordinator gave it CPUs 2-3"));
}

TEST_F(Koordlet, AFinishedPodsAnnotationHoldsNothing) {
  given("du", "LSR", "2-3");
  Pod& old = given("old", "LSR", "2-3");
  EXPECT_EQ(read().one("core_conflict").cpus, cpus("2-3"));
  old.phase = PodPhase::kFinished;
  cgroups.erase(old.uid);
  EXPECT_TRUE(read().check("core_conflict").empty());
  EXPECT_TRUE(check("core_leaked").empty());
}

TEST_F(Koordlet, BatchPodsMayRunBesideLsrButNotBesideLse) {
  classed("batch", "BE", "0-7").containers.clear();
  intrusions = {
      {.cpu = 2, .by = UsedBy::kPod, .account = {uid_of("batch"), id_of("batch")}, .total = 9s}};
  for (const auto& [qos, findings] : {std::pair{"LSR", 0U}, {"LSE", 1U}}) {
    given("du", qos, "2-3");
    EXPECT_EQ(read().check("cpuset_drift").size(), findings) << qos;
    EXPECT_EQ(check("core_intruded").size(), findings) << qos;
  }
}

TEST_F(Koordlet, APoolOrSuppressionMayNarrowAPodEvenUnderTheStaticPolicy) {
  cpu_ledger = Scene().cpu_ledger;
  pin("dpdk", "2-3");
  classed("batch", "BE", "7");
  classed("web", "LS", "4-7");
  EXPECT_TRUE(read().check("cpuset_drift").empty());
  EXPECT_EQ(start("web", "3-7").one("cpuset_drift").cpus, CpuSet{3});
  start("web", "4-7").start("plain", "4-7").bind("plain");
  EXPECT_EQ(read().one("cpuset_drift").pod, "plain");
}

TEST_F(Koordlet, TwoOwnersOfOneContainerAreNamedAndPageOnce) {
  cpu_ledger = Scene().assign("du", "2-3").cpu_ledger;
  given("du", "LSR", "6-7");
  start("web", "0-1,4-7");
  const std::string both = "the kubelet gave it CPUs 2-3, and Koordinator gave it CPUs 6-7";
  EXPECT_TRUE(mentions(read().one("cpuset_drift").message, both));
  EXPECT_EQ(one("core_conflict").severity, Severity::kInfo);

  EXPECT_TRUE(start("du", "2-3").check("cpuset_drift").empty());
  EXPECT_EQ(one("core_conflict").severity, Severity::kCritical);
  EXPECT_TRUE(mentions(one("core_conflict").message, both));
}

TEST_F(Koordlet, BurstOnlyRaisesAQuotaAndABatchPodsIsItsOwn) {
  const auto drifts = [&](const std::string& qos, std::int64_t quota,
                          const std::string& burst = "") {
    Pod& pod = classed("web", qos, "0-7");
    if (!burst.empty()) {
      pod.annotations[std::string(kKoordinatorBurstAnnotation)] = burst;
    }
    details("web").quota = CfsQuota{quota};
    return !read().check("cpu_quota_drift").empty();
  };
  EXPECT_FALSE(drifts("LS", 600'000));
  EXPECT_TRUE(drifts("LS", 600'000, R"({"policy":"none"})"));
  EXPECT_TRUE(drifts("LS", 100'000));
  EXPECT_TRUE(drifts("LS", -1));
  EXPECT_FALSE(drifts("BE", 100'000));
}

TEST_F(Koordlet, AnAnnotationThatTheSchedulerWouldNotWriteBlindsNothing) {
  for (const char* text : {"", R"({"cpuset":[2]})", R"({"cpuset":"2-4"})"}) {
    given("du", "LSR", "2-4").annotations.begin()->second = text;
    EXPECT_TRUE(read().check("cpuset_drift").empty());
    EXPECT_EQ(ownership.in(Pool::kExclusive), CpuSet{});
    EXPECT_EQ(one("annotation_ignored").pod, "du");
  }
}

TEST_F(Koordlet, CpusAreTakenFromOthersOnlyOnceKoordletHasConfinedThePod) {
  given("du", "LSR", "2-3");
  start("du", "0-7").start("web", "0-7").bind("web");
  const Finding own = read().one("cpuset_drift");
  EXPECT_EQ(own.pod, "du");
  EXPECT_EQ(own.severity, Severity::kCritical);
  start("du", "2-3");
  EXPECT_EQ(read().one("cpuset_drift").pod, "web");
  start("du", "0-7");
  EXPECT_EQ(read().ownership.in(Pool::kExclusive), cpus("2-3"));
}

TEST_F(Koordlet, IsInstalledOnlyByItsPodInItsNamespaceAndThroughARollout) {
  given("du", "LSR", "2-3");
  koordlet.name.ns = "tenant";
  EXPECT_FALSE(read().sources.ok(Source::kKoordinatorCpu));
  settings.koordlet_namespaces.emplace("tenant");
  EXPECT_TRUE(read().sources.ok(Source::kKoordinatorCpu));
  koordlet.labels.clear();
  pass(9min);
  EXPECT_TRUE(read().sources.ok(Source::kKoordinatorCpu));
  pass(2min);
  EXPECT_FALSE(read().sources.ok(Source::kKoordinatorCpu));
}

TEST_F(Koordlet, AFailingApiBlindsTheClaimsOnlyWhereItIsInUse) {
  const StringMap labels = std::exchange(koordlet.labels, {});
  given("du", "LSR", "2-3");
  sources[Source::kPods] = SourceStatus::error("no answer");
  EXPECT_TRUE(read().claims.is_current);
  koordlet.labels = labels;
  sources[Source::kPods] = SourceStatus::error("no answer");
  EXPECT_FALSE(read().claims.is_current);
}

TEST_F(Koordlet, WithoutTheKubeletsCheckpointChecksRunAndOnlyPolicyNoneAllowsWrites) {
  given("du", "LSR", "2-3");
  cpu_ledger = {};
  sources[Source::kKubeletCpu] = SourceStatus::absent("no file");
  EXPECT_FALSE(read().skips("core_intruded") || skips("epp_drift") || skips("pinned_throttled"));
  EXPECT_TRUE(claims.allows_writes);
  EXPECT_FALSE(hide("cpuManagerPolicy").pass(0s).claims.allows_writes);
}

}  // namespace

}  // namespace cpuwarden::test
