#include "agent/correct/epp.h"
#include "agent/correct/power_workloads.h"
#include "agent/correct/workload_repair.h"
#include "tests/support/expect.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

CpuSet planned(Scene& scene, std::string_view overdue) {
  CpuSet written;
  for (const Change& change : plan_epp(scene.pass(0s), cpus(overdue))) {
    written |= change.cpus;
  }
  return written;
}

TEST(ManagedEpp, TheManagerGetsTheGraceUnlessWeWroteThatCpuBefore) {
  Scene scene = Scene().manage("1-2").pin("dpdk", "1-2");
  scene.bind("dpdk", 2, "fast");
  scene.epp_history[2].written = "balance_power";
  EXPECT_EQ(planned(scene, ""), CpuSet{2});
  EXPECT_EQ(planned(scene, "1"), cpus("1-2"));
}

TEST(ManagedEpp, TheManagerGetsTheGraceAgainOnceItHasOverwrittenOurValue) {
  Scene scene = Scene().manage("2").pin("dpdk", "2");
  scene.bind("dpdk", 1, "fast");  // the manager has seen its deletion, and the agent has not
  scene.epp_history[2].written = "performance";
  EXPECT_EQ(planned(scene, ""), CpuSet{});
}

TEST(ManagedEpp, ACpuIsNotLoweredUnderAPodThatAskedForNothing) {
  Scene scene =
      Scene().manage("1").pin("plain", "1-2").set_epp("1", "performance").set_epp("2", "power");
  scene.bind("plain", 2);
  EXPECT_EQ(planned(scene, "1-2"), CpuSet{2});
}

TEST(ManagedEpp, AFailingApiNeverFallsThroughToTheFlags) {
  for (const Source source : {Source::kPods, Source::kPower}) {
    Scene scene = Scene().pin("dpdk", "1");
    scene.settings.epp = {.exclusive = "performance", .shared = "power"};
    EXPECT_EQ(planned(scene, ""), CpuSet{1});
    scene.sources[source] = SourceStatus::error("");
    EXPECT_EQ(planned(scene, "0-7"), CpuSet{});
  }
}

TEST(RepairPlan, OnlyLastingLeaksOfEditableListsOnTheLiveApi) {
  Scene scene = Scene().manage("2-3");
  Finding lasted = scene.one("core_leaked");
  lasted.cpus = {2};
  EXPECT_EQ(power_workload_corrector().plan(scene, {lasted}).at(0).cpus, CpuSet{2});
  EXPECT_TRUE(power_workload_corrector().plan(scene, {}).empty());
  for (const auto spoil : std::vector<void (*)(Scene&)>{
           [](Scene& s) { s.objects_are_live = false; },
           [](Scene& s) { s.objects.workloads[0].cpus_pointer = ""; },
           [](Scene& s) { s.sources[Source::kPods] = SourceStatus::error(""); }}) {
    Scene spoiled = scene;
    spoil(spoiled);
    EXPECT_TRUE(power_workload_corrector().plan(spoiled, {lasted}).empty());
  }
}

// What the API says when it is asked again, which the cache had not heard of.
struct FreshReads : Api {
  Result<Document> call(const Request& request) override {
    if (request.method == "PATCH") {
      patch = request.body;
      return Document::parse("{}");
    }
    if (request.path.contains("/nodes/")) {
      return Document::parse(R"({"status":{"nodeInfo":{"bootID":"b"}}})");
    }
    if (request.path.contains("/pods?")) {
      return Document::parse(R"({"items":[{"metadata":{"uid":"new"},"spec":{"containers":
          [{"resources":{"requests":{")" +
                             asked_for + R"(":1}}}]}}]})");
    }
    return Document::parse(R"({"metadata":{"resourceVersion":"41"},"spec":{"powerProfile":"fast",
        "workloadNodes":{"name":"worker","cpuIds":[5,1,2,3,4]}}})");
  }

  std::string asked_for = "power.intel.com/fast";
  std::string patch;
};

TEST(Repair, DecidesAgainOnFreshReads) {
  const WorkloadRepair repair{.workload = Scene().manage("").objects.workloads[0].ref,
                              .cpus = cpus("1-4"),
                              .dead_pods = {"dead"},
                              .node = "worker",
                              .boot_id = "b"};
  FreshReads api;
  EXPECT_EQ(
      repair_workload(repair, api, []() -> Result<CpuClaims> { return fail("torn"); }).outcome,
      Outcome::kFailed);
  EXPECT_EQ(api.patch, "");

  const CpuClaims claims{.pods = {{"new", {{.pod_level = {1}}}},
                                  {"unheard-of", {{.pod_level = {2}}}},
                                  {"dead", {{.pod_level = {3}}}}}};
  EXPECT_EQ(repair_workload(repair, api, [&] { return CpuClaims(claims); }).cpus, cpus("3-4"));
  EXPECT_EQ(api.patch, R"([{"op":"test","path":"/metadata/resourceVersion","value":"41"},)"
                       R"({"op":"replace","path":"/spec/workloadNodes/cpuIds","value":[5,1,2]}])");
}

TEST(ManagedEpp, NothingIsWrittenOnAnEditedCheckpoint) {
  Scene scene = Scene().pin("dpdk", "1");
  scene.settings.epp = {.exclusive = "performance", .shared = "power"};
  scene.cpu_ledger.checksum = Checksum::kBad;
  EXPECT_EQ(planned(scene, "0-7"), CpuSet{});
}

TEST(RepairPlan, ABaseProfileCountsForTheWorkloadOfItsNode) {
  Scene scene = Scene().manage("2-3").pin("dpdk", "2-3");
  scene.bind("dpdk", 2, "fast");
  scene.objects.workloads[0].profile = "fast-worker";
  EXPECT_TRUE(scene.check("core_leaked").empty());
}

TEST(RepairPlan, NothingIsTakenFromALivePodWhateverItsProfile) {
  Scene scene = Scene().manage("2-4").pin("dpdk", "2-3");
  scene.bind("dpdk", 2, "another");
  const Finding leak = scene.one("core_leaked");
  EXPECT_TRUE(mentions(leak.remedy.text(), "A live pod"));
  EXPECT_EQ(power_workload_corrector().plan(scene, {leak}).at(0).cpus, CpuSet{4});
  EXPECT_TRUE(
      power_workload_corrector().plan(scene.hide("reservedSystemCPUs").pass(0s), {leak}).empty());
}

TEST(Repair, APodOfAnotherProfileThatCameMeanwhileKeepsItsCpus) {
  const WorkloadRepair repair{.workload = Scene().manage("").objects.workloads[0].ref,
                              .cpus = cpus("1-2"),
                              .node = "worker",
                              .boot_id = "b"};
  FreshReads api;
  api.asked_for = "cpu";
  const auto read_claims = [] { return CpuClaims{.pods = {{"new", {{.pod_level = {1}}}}}}; };
  EXPECT_EQ(repair_workload(repair, api, read_claims).cpus, CpuSet{2});
}

}  // namespace
}  // namespace cpuwarden::test
