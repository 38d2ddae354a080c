#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

class PodContended : public testing::Test, protected Scene {
 protected:
  PodContended() {
    start("web", "0-7");
    spec().containers.front().requests["cpu"] = Quantity::from_millis(500);
    waits_unrecorded_because = "";
  }

  Pod& spec() {
    return objects.pods.contains(uid_of("web")) ? objects.pods.at(uid_of("web")) : bind("web");
  }

  // Of the last minute.
  void record(Duration ran, WaitCause cause, Duration waited) {
    ContainerWaits waits{
        {.ran = ran}, std::make_shared<WaitParty>(WaitParty{{uid_of("web"), id_of("web", "app")}})};
    waits.causes.at(std::to_underlying(cause)) = waited;
    if (cause == WaitCause::kPod) {
      waits.add({cause, std::make_shared<WaitParty>(WaitParty{.pod = {"batch", "etl-0"}}), false,
                 waited});
    }
    recent_waits = {std::make_shared<WaitReading>(WaitReading{now.monotonic, 1min, {waits}})};
  }
};

TEST_F(PodContended, WaitingForOthersWhileUnderItsRequestIsInfoAndNamesThem) {
  record(12s, WaitCause::kPod, 4s);
  const Finding finding = one("pod_contended");
  EXPECT_EQ(finding.severity, Severity::kInfo);
  EXPECT_EQ(finding.actual, "25%");
  EXPECT_TRUE(mentions(finding.message, "used 0.20 of the 0.5 CPUs"));
  EXPECT_TRUE(mentions(finding.message, "4s for pod batch/etl-0"));
  record(12s, WaitCause::kHost, 4s);
  EXPECT_TRUE(mentions(one("pod_contended").remedy.text(), "outside the pods"));
}

TEST_F(PodContended, ItsOwnBudgetMakesItAWarning) {
  record(12s, WaitCause::kPod, 4s);
  for (const auto& [budget, severity] : {std::pair{"20%", Severity::kWarning},
                                         {" 24.5 ", Severity::kWarning},
                                         {"30%", Severity::kInfo},
                                         {"soon", Severity::kInfo}}) {
    spec().annotations["cpuwarden.dev/max-wait"] = budget;
    EXPECT_EQ(one("pod_contended").severity, severity) << budget;
  }
  EXPECT_EQ(one("annotation_ignored").resource, "cpuwarden.dev/max-wait");
  spec().annotations["cpuwarden.dev/max-wait"] = "2%";
  record(19s, WaitCause::kPod, 1s);
  EXPECT_EQ(one("pod_contended").severity, Severity::kWarning);
}

TEST_F(PodContended, StatesThatOnlyLookLikeIt) {
  for (const WaitCause cause : {WaitCause::kOwnLimit, WaitCause::kParentLimit, WaitCause::kSelf,
                                WaitCause::kIdle, WaitCause::kUnknown}) {
    record(12s, cause, 40s);
    EXPECT_TRUE(check("pod_contended").empty()) << name_of(cause);
  }
  for (const auto& [ran, waited] :
       {std::pair<Duration, Duration>{31s, 29s}, {19s, 1s}, {10ms, 50ms}}) {
    record(ran, WaitCause::kPod, waited);
    EXPECT_TRUE(check("pod_contended").empty()) << format_duration(ran);
  }
  record(12s, WaitCause::kPod, 40s);
  spec().containers.front().requests.clear();
  EXPECT_TRUE(check("pod_contended").empty()) << "it was promised nothing";
}

TEST_F(PodContended, IsSkippedWithoutWaits) {
  waits_unrecorded_because = "turned off by --waits off";
  EXPECT_TRUE(skips("pod_contended"));
}

}  // namespace
}  // namespace cpuwarden::test
