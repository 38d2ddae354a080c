// The shipped Alertmanager example, on a real Alertmanager. It may need root for its mounts.
#include <algorithm>

#include "agent/base/text.h"
#include "tests/support/expect.h"
#include "tests/support/monitoring.h"

namespace cpuwarden::test {
namespace {

const std::string kExample = CPUWARDEN_SOURCE "/deploy/alertmanager.yaml";

// From "CoreLeaked node=a". It is a warning unless it says otherwise.
LabelMap alert(std::string_view text, const std::string& cluster = "east") {
  LabelMap labels = {{"cluster", cluster}, {"severity", "warning"}};
  for (const std::string_view word : words(text)) {
    if (const auto pair = split(word, '='); pair.size() == 2) {
      labels[std::string(pair[0])] = pair[1];
    } else {
      labels["alertname"] = fmt::format("Cpuwarden{}", word);
    }
  }
  return labels;
}

class AlertmanagerExample : public testing::Test {
 protected:
  void SetUp() override { NEEDS(monitoring_obstacle().empty(), monitoring_obstacle()); }
};

TEST_F(AlertmanagerExample, IsValidAndPagesOnlyForCritical) {
  const Finished check = run({"amtool", "check-config", kExample});
  EXPECT_EQ(check.status, 0) << check.out << check.err;
  const Arguments route = {"amtool", "config", "routes", "test", "--config.file", kExample};
  EXPECT_EQ(output_of(route + Arguments{"severity=critical"}), "page\n");
  EXPECT_EQ(output_of(route + Arguments{"severity=warning"}), "ticket\n");
}

TEST_F(AlertmanagerExample, AFaultOnEveryNodeIsOneNotification) {
  constexpr std::size_t kNodes = 20;
  const Alertmanager alertmanager;
  for (std::size_t i = 0; i < kNodes; ++i) {
    alertmanager.post(alert(fmt::format("CpusetDrift severity=critical node=n{0} pod=p{0}", i)));
  }
  ASSERT_TRUE(eventually([&] {
    const auto all = alertmanager.notifications();
    return !all.empty() && all.back().alerts.size() == kNodes;
  }));
  EXPECT_EQ(alertmanager.notifications().back().receiver, "page");
}

struct Inhibition {
  std::string_view cause;
  std::string_view hidden;
  std::string_view heard;  // under the same name, so that one notification would hold both
};

const std::vector<Inhibition> kInhibitions = {
    {"AgentsAbsent", "AgentMissing node=a", ""},
    {"CpusetDrift severity=critical ledger=kubelet_cpu node=a", "CoreIntruded node=a",
     "CoreIntruded node=b"},
    {"CoreConflict severity=critical ledger=kubelet_cpu node=a", "CoreIntruded node=a",
     "CoreIntruded node=b"},
    {"CpusetDrift ledger=kubelet_cpu node=a", "", "CoreIntruded node=a"},
    {"CoreLeaked ledger=power_workload node=a", "EppDrift node=a", "EppDrift node=a pod=live"},
    {"CoreLeaked ledger=power_workload node=a", "TuningDrift node=a ledger=power_workload",
     "TuningDrift node=a ledger=crio"},
    {"EppContested node=a", "EppDrift node=a", "EppDrift node=b"},
    {"CorrectionsBlocked node=a", "EppDrift node=a", "EppDrift node=a pod=live"},
    {"CorrectionsFailing action=epp node=a", "EppDrift node=a", "EppDrift node=b"},
    {"CheckpointInvalid ledger=kubelet_cpu node=a", "CoreUnaccounted ledger=kubelet_cpu node=a",
     "CoreUnaccounted ledger=kubelet_cpu node=b"},
    {"CheckpointInvalid ledger=kubelet_cpu node=a", "AgentBlind source=kubelet_cpu node=a",
     "AgentBlind source=kubelet_memory node=a"},
    {"CheckpointInvalid ledger=kubelet_memory node=a", "AgentBlind source=kubelet_memory node=a",
     "AgentBlind source=pods node=a"},
    {"KubeletDown node=a", "CoreLeaked ledger=kubelet_cpu node=a",
     "CoreLeaked ledger=power_workload node=a"},
    {"KubeletDown node=a", "CoreLeaked ledger=dra_cpu node=a", "CoreLeaked ledger=nri node=a"},
    {"CpusetDrift severity=critical ledger=nri node=a", "CoreIntruded node=a",
     "CoreIntruded node=b"},
    {"CheckpointInvalid ledger=kubelet_dra node=a", "AgentBlind source=dra_cpu node=a",
     "AgentBlind source=nri node=a"},
    {"CpuQuotaDrift node=a pod=p", "PinnedThrottled node=a pod=p", "PinnedThrottled node=a pod=q"},
    {"QuotaRuntimeStale object=x", "QuotaOverused object=x", "QuotaOverused object=y"},
};

// Each case has a cluster of its own.
TEST_F(AlertmanagerExample, ACauseHidesItsConsequencesAndNothingElse) {
  const Alertmanager alertmanager;
  const auto post_all = [&](std::string_view Inhibition::* role) {
    std::vector<LabelMap> posted;
    for (std::size_t i = 0; i < kInhibitions.size(); ++i) {
      if (const std::string_view text = kInhibitions[i].*role; !text.empty()) {
        alertmanager.post(posted.emplace_back(alert(text, std::to_string(i))));
      }
    }
    return posted;
  };
  const auto is_notified = [&](const LabelMap& labels) {
    return std::ranges::any_of(alertmanager.notified("firing", labels),
                               [&](const Alert& one) { return one.labels == labels; });
  };
  const auto expect_notified = [&](const std::vector<LabelMap>& alerts) {
    for (const LabelMap& labels : alerts) {
      EXPECT_TRUE(eventually([&] { return is_notified(labels); }))
          << testing::PrintToString(labels);
    }
  };

  expect_notified(post_all(&Inhibition::cause));
  const std::vector<LabelMap> hidden = post_all(&Inhibition::hidden);
  expect_notified(post_all(&Inhibition::heard));
  for (const LabelMap& labels : hidden) {
    EXPECT_FALSE(is_notified(labels)) << testing::PrintToString(labels);
  }
}

}  // namespace
}  // namespace cpuwarden::test
