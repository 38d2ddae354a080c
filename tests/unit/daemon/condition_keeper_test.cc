#include "agent/daemon/node/condition_keeper.h"

#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

class Condition : public testing::Test, public Api, public ApiQueue {
 public:
  Result<Document> call(const Request& request) override {
    if (request.method == "GET") {
      return Document::parse(node);
    }
    patches.push_back(request);
    return refuses ? fail("forbidden") : Document::parse("{}");
  }
  bool submit(Task task, bool /*urgent*/) override {
    if (!is_full) {
      tasks.push_back(std::move(task));
    }
    return !is_full;
  }
  void confirm(Instant /*since*/) override {}

 protected:
  // The condition that an audit at this time sends, or nothing.
  Json audit_at(Duration time) {
    patches.clear();
    keeper.update(audit, {Instant(1h + time), WallTime(time)});
    for (const Task& task : std::exchange(tasks, {})) {
      task(*this);
    }
    if (patches.empty()) {
      return {};
    }
    sent = must(Document::parse(patches.back().body));
    return sent["status"]["conditions"].items().at(0);
  }

  Audit audit{.node = "worker", .checks = {{"core_leaked", ""}}};
  const Finding critical{.kind = Kind::kCpusetDrift, .severity = Severity::kCritical};
  std::string node = "{}";
  bool refuses = false;
  bool is_full = false;
  std::vector<Task> tasks;
  std::vector<Request> patches;
  Document sent;
  ConditionKeeper keeper{this};
};

TEST_F(Condition, IsPatchedAloneByAStrategicMerge) {
  const Json condition = audit_at(0s);
  EXPECT_EQ(condition["type"].text(), "CpuwardenCritical");
  EXPECT_EQ(condition["status"].text(), "False");
  EXPECT_EQ(sent["status"]["conditions"].items().size(), 1U);
  EXPECT_EQ(patches.at(0).method + " " + patches.at(0).path, "PATCH /api/v1/nodes/worker/status");
  EXPECT_EQ(patches.at(0).content_type, "application/strategic-merge-patch+json");
}

TEST_F(Condition, OnlyACriticalFindingThatCountsMakesItTrue) {
  audit.findings = {{.kind = Kind::kCoreLeaked}, critical};
  audit.findings.back().ignored = Silence{};
  EXPECT_EQ(NodeCondition::of(audit).status, "False");
  audit.omitted = {{.kind = Kind::kCoreConflict, .severity = Severity::kCritical, .count = 1}};
  EXPECT_EQ(NodeCondition::of(audit).status, "True");
  EXPECT_EQ(NodeCondition::of(audit).reason, "CoreConflict");
}

TEST_F(Condition, ABlindAgentNeverSaysFalse) {
  audit.checks["core_leaked"] = "cgroups is absent";
  EXPECT_EQ(NodeCondition::of(audit).status, "Unknown");
  audit.checks["epp_drift"] = "";
  audit.sources[Source::kKubeletCpu] = SourceStatus::error("denied");
  EXPECT_EQ(NodeCondition::of(audit).status, "Unknown");
  EXPECT_TRUE(mentions(NodeCondition::of(audit).message, "kubelet_cpu"));
  audit.findings = {critical};
  EXPECT_EQ(NodeCondition::of(audit).status, "True");
}

TEST_F(Condition, AChangeIsSentAtOnceAndAHeartbeatKeepsItsTime) {
  audit_at(0s);
  EXPECT_FALSE(audit_at(15s));
  audit.findings = {critical};
  EXPECT_EQ(audit_at(16s)["reason"].text(), "CpusetDrift");
  EXPECT_FALSE(audit_at(5min));
  const Json heartbeat = audit_at(6min);
  EXPECT_EQ(heartbeat["lastHeartbeatTime"].text(), "1970-01-01T00:06:00Z");
  EXPECT_EQ(heartbeat["lastTransitionTime"].text(), "1970-01-01T00:00:16Z");
  audit.findings.clear();
  EXPECT_EQ(audit_at(6min + 1s)["lastTransitionTime"].text(), "1970-01-01T00:06:01Z");
}

TEST_F(Condition, ARestartIsNoTransition) {
  node = R"({"status": {"conditions": [
      {"type": "CpuwardenCritical", "status": "False", "lastTransitionTime": "1970-01-01T00:00:07Z"},
      {"type": "DiskPressure", "status": "False", "lastTransitionTime": "1970-01-01T00:00:01Z"}]}})";
  EXPECT_EQ(audit_at(1min)["lastTransitionTime"].text(), "1970-01-01T00:00:07Z");
  audit.findings = {critical};
  EXPECT_EQ(audit_at(2min)["lastTransitionTime"].text(), "1970-01-01T00:02:00Z");
}

TEST_F(Condition, AWriteThatFailedOrFoundNoRoomIsTriedAgain) {
  is_full = refuses = true;
  EXPECT_FALSE(audit_at(0s));
  is_full = false;
  EXPECT_TRUE(audit_at(1s));
  EXPECT_FALSE(audit_at(2s));
  refuses = false;
  EXPECT_TRUE(audit_at(15s));
  EXPECT_FALSE(audit_at(30s));
}

TEST_F(Condition, WritesDoNotPileUpBehindASlowServer) {
  keeper.update(audit, {Instant(1h), {}});
  audit.findings = {critical};
  keeper.update(audit, {Instant(2h), {}});
  EXPECT_EQ(tasks.size(), 1U);
  EXPECT_EQ(audit_at(2h)["status"].text(), "False");
  EXPECT_EQ(audit_at(2h + 1s)["status"].text(), "True");
}

}  // namespace
}  // namespace cpuwarden::test
