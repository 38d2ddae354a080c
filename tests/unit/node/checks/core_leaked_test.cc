#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

TEST(CoreLeaked, NamesTheDeadOwnerAndItsCpus) {
  const Finding finding = Scene().pin("web", "1").assign("dpdk", "2-3").one("core_leaked");
  EXPECT_EQ(finding.cpus, cpus("2-3"));
  EXPECT_EQ(finding.ledger, "kubelet_cpu");
  EXPECT_EQ(finding.pod, "dpdk");
  EXPECT_EQ(finding.pod_uid, uid_of("dpdk"));
}

Scene with_a_deleted_pod(int kubelet_minor, bool is_kubelet_running = true) {
  Scene scene;
  scene.pin("web", "1").bind("web");
  scene.objects.node = {.kubelet_minor = kubelet_minor};
  scene.sources[Source::kKubeletProcess] = SourceStatus::ok();
  scene.kubelet_process.is_running = is_kubelet_running;
  scene.pass(1s).assign("last", "2").pass(5min);
  return scene;
}

TEST(CoreLeaked, IsOnlyInfoWhereTheKubeletKeepsTheLastAdmittedPodsCpus) {
  EXPECT_EQ(with_a_deleted_pod(31).one("core_leaked").severity, Severity::kInfo);
  for (Scene scene :
       {with_a_deleted_pod(32), with_a_deleted_pod(0), with_a_deleted_pod(31, false)}) {
    EXPECT_EQ(scene.one("core_leaked").severity, Severity::kWarning);
  }
  Scene later = with_a_deleted_pod(31);
  later.pin("next", "3").bind("next");
  EXPECT_EQ(later.one("core_leaked").severity, Severity::kWarning);
}

TEST(CoreLeaked, NotForAPodWithACgroupAndNoTasks) {
  Scene scene;
  scene.assign("crasher", "2").cgroups[uid_of("crasher")] = {};
  EXPECT_TRUE(scene.check("core_leaked").empty());
}

TEST(CoreLeaked, NotForAPodThatWasJustAdmitted) {
  Scene scene;
  scene.settings.grace = 30s;
  scene.pass(1s).assign("new", "2").pass(119s);
  EXPECT_TRUE(scene.check("core_leaked").empty());
  EXPECT_EQ(scene.pass(1s).check("core_leaked").size(), 1U);
}

TEST(CoreLeaked, NotJustAfterBootUnlessTheCgroupWasSeenToGo) {
  Scene scene;
  scene.settings.grace = 30s;
  scene.host.uptime = 9min;
  scene.assign("not-back-yet", "2").pin("deleted", "3").pass(5min);
  EXPECT_TRUE(scene.check("core_leaked").empty());
  scene.cgroups.clear();
  EXPECT_EQ(scene.one("core_leaked").pod, "deleted");
}

TEST(CoreLeaked, SkippedWithoutAKubepodsTreeOrAReadableLedger) {
  for (const Source source : {Source::kCgroups, Source::kKubeletCpu}) {
    for (const auto& status : {SourceStatus::absent(""), SourceStatus::error("")}) {
      Scene scene;
      scene.assign("dpdk", "2").sources[source] = status;
      EXPECT_TRUE(scene.skips("core_leaked"));
    }
  }
}

TEST(CoreLeaked, WithTheApiAPodIsDeadOnceFinishedOrGoneAndWithoutTasks) {
  Scene scene;
  scene.assign("pulling", "1").bind("pulling");
  scene.pin("forced", "2");
  EXPECT_TRUE(scene.check("core_leaked").empty());
  scene.cgroups[uid_of("forced")] = {};
  scene.objects.pods[uid_of("pulling")].phase = PodPhase::kFinished;
  EXPECT_EQ(scene.check("core_leaked").size(), 2U);
}

TEST(CoreLeaked, NotForAStaticPodWithAnEmptyCgroupAndNoMirror) {
  Scene scene;
  scene.bind("other");
  const std::string uid(32, 'a');
  scene.cpu_ledger.pods[uid].containers["app"] = {1};
  scene.cgroups[uid] = {};
  EXPECT_TRUE(scene.check("core_leaked").empty());
}

TEST(CoreLeaked, NotForAPodThatOurWatchHasYetToSee) {
  Scene scene;
  scene.settings.grace = 30s;
  scene.bind("other");
  EXPECT_TRUE(scene.pass(1s).assign("new", "2").pass(1min).check("core_leaked").empty());
}

TEST(CoreLeaked, SkippedWhileTheApiFails) {
  Scene scene;
  scene.assign("dead", "2").sources[Source::kPods] = SourceStatus::error("");
  EXPECT_TRUE(scene.skips("core_leaked"));
}

TEST(CoreLeaked, AWorkloadLeaksWhatNoLivePodOfItsProfileHolds) {
  Scene scene;
  scene.manage("1-4").pin("right", "1").pin("plain", "2").pin("other", "3");
  scene.bind("right", 1, "fast");
  scene.bind("plain");
  scene.bind("other", 1, "calm");
  const Finding finding = scene.one("core_leaked");
  EXPECT_EQ(finding.ledger, "power_workload");
  EXPECT_EQ(finding.object, "PowerWorkload/intel-power/fast-worker");
  EXPECT_EQ(finding.cpus, cpus("2-4"));
}

TEST(CoreLeaked, NotWhatAnAlteredOrOrphanedPodStillUses) {
  Scene scene;
  scene.manage("1-3").pin("altered", "1").pin("forced", "2").start("forced-and-freed", "3");
  scene.bind("altered", 1, "calm").annotations["PM-altered"] = "fast";
  EXPECT_TRUE(scene.check("core_leaked").empty());
}

TEST(CoreLeaked, NotForAStaticPodThatComesBackWhileItsMemoryIsStillListed) {
  Scene scene = Scene().manage_memory().pin("router", "2").grant("router", "0", kMi);
  scene.settings.grace = 30s;
  scene.pass(1h).cgroups.clear();
  scene.cpu_ledger.pods.clear();
  EXPECT_TRUE(scene.pass(1h).assign("router", "2").check("core_leaked").empty());
}

TEST(CoreLeaked, NotForANewPodWithAnEmptyCgroupThatTheApiHasYetToShow) {
  Scene scene;
  scene.settings.grace = 30s;
  scene.bind("web");
  scene.pass(1s).assign("new", "2").cgroups[uid_of("new")] = {};
  EXPECT_TRUE(scene.pass(5s).check("core_leaked").empty());
  EXPECT_EQ(scene.pass(2min).one("core_leaked").cpus, CpuSet{2});
}

}  // namespace
}  // namespace cpuwarden::test
