// Only for the matrix, which builds the earlier releases from the repository's history.
#include "tests/e2e/node.h"
#include "tests/e2e/release.h"

namespace cpuwarden::test {
namespace {

class Upgrade : public Node {
 protected:
  // Returns its chart.
  static std::string provide_release(const std::string& commit) {
    const std::string folder = lab_file("../release-" + commit);
    guest("ctr -n k8s.io images import -",
          read_text(folder + "/build/dist/cpuwarden-0.1.0-image.tar"));
    return folder + "/deploy/helm/cpuwarden";
  }
};

TEST_F(Upgrade, FromTheFirstReleaseKeepsOpenFindingsAndTheJournal) {
  Release release(
      "agent: {mode: correct, epp: {exclusive: performance, shared: balance_performance}}",
      provide_release("e9aac55"));
  const CpuSet pinned = start("dpdk", 2);
  ASSERT_TRUE(becomes("performance", pinned));
  guest("echo 0-7 >" + cgroup_file("dpdk", "app", "cpuset.cpus"));
  const Json before = release.await_finding("cpuset_drift");
  ASSERT_TRUE(mentions(guest("head -n 1 /var/lib/cpuwarden/journal.jsonl"), R"("version":1)"));

  // With --reuse-values, Helm gives the new templates none of the new chart's defaults.
  release.upgrade("{}", kChart, "--reuse-values");
  const std::vector<Json> after = findings_of(release.report(), "cpuset_drift");
  ASSERT_EQ(after.size(), 1U);
  EXPECT_EQ(release.await_finding("cpuset_drift")["id"].text(), before["id"].text());
  EXPECT_EQ(release.await_finding("cpuset_drift")["since"].text(), before["since"].text());
  EXPECT_EQ(release.get("/api/v1/history").status, 200) << "a route of the new release";
  EXPECT_EQ(cpus_at("performance"), pinned);

  release.upgrade("agent: {mode: bpf, revert: true}", kChart, "--reuse-values");
  EXPECT_EQ(cpus_at("balance_performance"), cpus("0-7"));
}

TEST_F(Upgrade, FromAnOpenPortKeepsFindingsAndHistory) {
  Release release("cluster: {enabled: false}", provide_release("6bdef47"));
  start("dpdk", 2);
  guest("echo 0-7 >" + cgroup_file("dpdk", "app", "cpuset.cpus"));
  const Json before = release.await_finding("cpuset_drift");
  const auto events = [&] {
    return must(Document::parse(release.get("/api/v1/history").body))["events"].dump();
  };
  ASSERT_TRUE(eventually([&] { return events().contains("cpuset_drift"); })) << events();
  const Document history = must(Document::parse(events()));

  release.upgrade("{}", kChart, "--reuse-values");
  EXPECT_EQ(http_get("https://" + release.address() + "/api/v1/history").status, 401);
  EXPECT_EQ(release.await_finding("cpuset_drift")["id"].text(), before["id"].text());
  EXPECT_EQ(release.await_finding("cpuset_drift")["since"].text(), before["since"].text());
  const std::string after = events();
  for (const Json event : history.root().items()) {
    EXPECT_TRUE(mentions(after, event["time"].text()));
    EXPECT_TRUE(mentions(after, event["message"].dump()));
  }
}

}  // namespace
}  // namespace cpuwarden::test
