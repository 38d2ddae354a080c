#include "agent/report/wait_totals.h"

#include "agent/sources/objects/decode.h"
#include "tests/support/expect.h"
#include "tests/support/must.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

TEST(Workloads, APodGoesByItsTopmostController) {
  for (
      const auto& [metadata, workload] : std::vector<std::pair<std::string, std::string>>{
          {R"("name": "web-abc-x", "labels": {"pod-template-hash": "abc"}, "ownerReferences": [{"kind": "ReplicaSet", "name": "web-abc"}])",
           "web"},
          {R"("name": "db-0", "ownerReferences": [{"kind": "StatefulSet", "name": "db"}])", "db"},
          {R"("name": "a", "ownerReferences": [{"kind": "Job", "name": "backup-29384100"}])",
           "backup"},
          {R"("name": "a", "ownerReferences": [{"kind": "DaemonSet", "name": "nvml-dcgm2"}])",
           "nvml-dcgm2"},
          {R"("name": "etcd-worker", "ownerReferences": [{"kind": "Node", "name": "worker"}])",
           "etcd-worker"},
          {R"("name": "shop-5d8f7c9b64-x7k2p")", "shop"},
          {R"("name": "front-nginx")", "front-nginx"}}) {
    const Document pod = must(Document::parse(R"({"metadata": {"uid": "u", )" + metadata + "}}"));
    EXPECT_EQ(must(decode_pod(pod.root())).workload, workload);
  }
}

TEST(WaitCounter, SeriesStayBoundedThroughRollouts) {
  Scene scene;
  const auto party = [&](const std::string& name, const std::string& workload) {
    scene.start(name, "0-7");
    return std::make_shared<WaitParty>(WaitParty{{uid_of(name)}, {"default", name}, workload});
  };
  const auto victim = party("web", "web");
  WaitCounter counter;
  for (int round = 0; round < 200; ++round) {
    const std::string replica = fmt::format("etl-{}", round);
    const std::string one_off = fmt::format("job-{}", round);
    ContainerWaits waits{{}, victim};
    waits.culprits = {{WaitCause::kPod, party(replica, "etl"), false, 1s},
                      {WaitCause::kPod, party(one_off, one_off), false, 20ms}};
    counter.add({Instant(1h + (round * 15s)), 15s, {waits}}, scene);
    scene.cgroups.erase(uid_of(replica));
    scene.cgroups.erase(uid_of(one_off));
  }
  const WaitTotals& totals = counter.totals();
  const auto& culprits = totals.pods.at({"default", "web"}).culprits;
  EXPECT_EQ(culprits.size(), WaitCounter::kMostCulprits);
  EXPECT_EQ(culprits.at({"default", "etl"}), 200s);
  EXPECT_EQ(totals.workloads.at({"default", "etl"}).at(std::nullopt), 200s);
  EXPECT_LE(totals.workloads.size(), 3 + (WaitCounter::kKeepWorkloads / 15s));
  scene.cgroups.clear();
  counter.add({Instant(2h), 15s}, scene);
  EXPECT_TRUE(totals.pods.empty());
}

}  // namespace
}  // namespace cpuwarden::test
