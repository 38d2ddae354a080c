#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

Scene declared() {
  Scene scene;
  scene.settings.epp = {.exclusive = "performance", .shared = "balance_power"};
  return scene;
}

TEST(EppDrift, ALeakedCpuCountsAsShared) {
  const Finding finding = declared()
                              .pin("live", "1")
                              .assign("dead", "2-3")
                              .set_epp("1-3", "performance")
                              .one("epp_drift");
  EXPECT_EQ(finding.cpus, cpus("2-3"));
  EXPECT_EQ(finding.expected, "balance_power");
  EXPECT_EQ(finding.actual, "performance");
}

TEST(EppDrift, NamesTheOwnerThatLacksItsValue) {
  EXPECT_EQ(declared().pin("dpdk", "2").one("epp_drift").pod, "dpdk");
}

TEST(EppDrift, AnUnsetPoolIsLeftAlone) {
  Scene scene = declared().set_epp("0", "power");
  EXPECT_TRUE(scene.check("epp_drift").empty());
  scene.settings.epp.reserved = "performance";
  EXPECT_EQ(scene.one("epp_drift").cpus, CpuSet{0});
}

TEST(EppDrift, NotOnCpusInDoubt) {
  Scene scene = declared().set_epp("2-4", "power");
  scene.pin("first", "2").pin("second", "2");  // in conflict
  scene.cpu_ledger.default_set -= {3};         // unaccounted
  scene.start("forgotten", "4");               // pinned, though the ledger says shared
  EXPECT_TRUE(scene.check("epp_drift").empty());
}

TEST(EppDrift, NotWhereOneWriteWouldChangeACpuThatWantsOtherwise) {
  Scene scene = declared().pin("dpdk", "2");
  scene.cpufreq[2].policy = scene.cpufreq[3].policy = cpus("2-3");
  EXPECT_TRUE(scene.check("epp_drift").empty());
}

TEST(EppDrift, WithNothingDeclaredAnOddOwnerlessCpuIsInfo) {
  const Finding finding = Scene().pin("dpdk", "1").set_epp("1-2", "performance").one("epp_drift");
  EXPECT_EQ(finding.severity, Severity::kInfo);
  EXPECT_EQ(finding.cpus, CpuSet{2});
}

TEST(EppDrift, WithNothingDeclaredKindsOfCoreMayDiffer) {
  Scene scene = Scene().set_epp("6-7", "power");
  scene.cpufreq[6].hardware_max_khz = scene.cpufreq[7].hardware_max_khz = 2'000'000;
  EXPECT_TRUE(scene.check("epp_drift").empty());
}

TEST(EppDrift, SkippedWithoutCpufreqOrTheReservedSet) {
  for (const Source source : {Source::kCpufreq, Source::kKubeletConfig}) {
    Scene scene = declared();
    scene.sources[source] = SourceStatus::absent("");
    EXPECT_TRUE(scene.skips("epp_drift"));
  }
}

TEST(EppDrift, TheAnnotationCountsOnlyInAllowedNamespacesAndIfValid) {
  Scene scene = declared().pin("dpdk", "2").set_epp("2", "performance");
  scene.bind("dpdk").annotations["cpuwarden.dev/epp"] = "power";
  EXPECT_TRUE(scene.check("epp_drift").empty());
  scene.settings.epp.annotation_namespaces = {"default"};
  EXPECT_EQ(scene.one("epp_drift").expected, "power");
  scene.bind("dpdk").annotations["cpuwarden.dev/epp"] = "turbo";
  EXPECT_TRUE(scene.check("epp_drift").empty());
}

TEST(EppDrift, UnderAManagerACpuFollowsItsLiveOwnerNotTheListingOrTheFlags) {
  Scene scene = Scene().manage("1-2").pin("dpdk", "1").set_epp("0-2", "performance");
  scene.settings.epp = {.exclusive = "power", .shared = "power", .reserved = "power"};
  scene.bind("dpdk", 1, "fast");
  const Finding finding = scene.one("epp_drift");
  EXPECT_EQ(finding.cpus, CpuSet{2});
  EXPECT_EQ(finding.expected, "balance_power");
}

TEST(EppDrift, NotForAProfileWithNoEppOrAPodThatTheManagerHasLetGo) {
  Scene scene = Scene().manage("").pin("dpdk", "1").set_epp("5", "power");
  scene.bind("dpdk", 1, "fast").deleting = true;
  scene.objects.profiles.at(1).epp = "";
  EXPECT_TRUE(scene.check("epp_drift").empty());
}

TEST(EppDrift, WorkloadsWithoutProfilesStillShowAnOddCpu) {
  Scene scene = Scene().manage("2").set_epp("2", "performance");
  scene.objects.profiles.clear();
  EXPECT_EQ(scene.one("epp_drift").cpus, CpuSet{2});
  EXPECT_TRUE(scene.wanted_epp.empty());
}

TEST(EppDrift, OnlyClusterPowerManagerServesKubeSystem) {
  for (const auto& [group, wanted] : {std::pair{std::string(kClusterPowerManager), "performance"},
                                      {"power.intel.com", "balance_power"}}) {
    Scene scene = Scene().manage("").pin("dns", "2");
    scene.objects.profiles[0].ref.type.group = scene.objects.profiles[1].ref.type.group = group;
    scene.objects.workloads[1].ref.type.group = group;
    Pod& pod = scene.bind("dns");
    pod.name.ns = "kube-system";
    pod.containers[0].requests[group + "/fast"] = Quantity::from_units(1);
    EXPECT_EQ(scene.pass(0s).wanted_epp.at(2).value, wanted);
  }
}

TEST(EppDrift, AmdsDynamicEppHasAdviceOfItsOwn) {
  const NodeFiles node;
  node.set_epp({3}, "power");
  for (const std::string state : {"enabled", "disabled"}) {
    node.write("sys/devices/system/cpu/amd_pstate/dynamic_epp", state + "\n");
    const ClockedAuditor auditor(node, kDeclared + Arguments{"--grace", "0"});
    EXPECT_EQ(auditor.last().findings.at(0).remedy.text().contains("dynamic_epp"),
              state == "enabled");
  }
}

TEST(EppDrift, PowersaveIsAdvisedOnlyWhereTheDriverPicksFrequencies) {
  for (const auto& [driver, is_advised] : {std::pair{"intel_pstate", true},
                                           {"amd-pstate-epp", true},
                                           {"intel_cpufreq", false},
                                           {"", false}}) {
    Scene scene;
    scene.settings.epp = {.shared = "balance_power"};
    scene.cpufreq[5] = {
        .epp = "performance", .governor = "performance", .policy = {5}, .driver = driver};
    EXPECT_EQ(scene.one("epp_drift").remedy.text().contains("powersave"), is_advised) << driver;
  }
}

}  // namespace
}  // namespace cpuwarden::test
