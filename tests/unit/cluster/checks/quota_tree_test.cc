#include <random>

#include "agent/cluster/state/quota_share.h"
#include "tests/support/agent.h"
#include "tests/support/cluster_text.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

TEST(QuotaRuntimeStale, TheBorrowerKeepsWhatTheTreeNoLongerGivesIt) {
  const auto findings =
      SavedCluster(node_with("1Gi") + founding_case()).check("quota_runtime_stale");
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].object, "ElasticQuota/default/borrower");
  EXPECT_EQ(findings[0].expected, "10Mi");
  EXPECT_EQ(findings[0].severity, Severity::kWarning);
}

TEST(QuotaRuntimeStale, WithoutNodesChildrenAreHeldAgainstThePublishedParent) {
  const SavedCluster cluster(founding_case());
  EXPECT_EQ(cluster.line("parent").runtime, std::nullopt);
  EXPECT_EQ(cluster.runtime("borrower"), "10Mi");
}

TEST(QuotaRuntimeStale, InfoWhileNoPodIsAffectedAndNothingForRounding) {
  const std::string idle = node_with("1Gi") + elastic_quota("a", "", "0", "40Mi", "30Mi", "1Mi") +
                           quota_pod("p", "a", "1Mi");
  EXPECT_EQ(SavedCluster(idle).check("quota_runtime_stale").at(0).severity, Severity::kInfo);
  std::string thirds = node_with("100");
  for (const std::string name : {"a", "b", "c"}) {
    thirds += elastic_quota(name, "", "0", "90", name == "a" ? "34" : "33", "0") +
              quota_pod(name, name, "90", "");
  }
  EXPECT_TRUE(SavedCluster(thirds).check("quota_runtime_stale").empty());
}

TEST(QuotaRuntime, WeightsLendingPendingPodsAndTheDefaultQuota) {
  const std::string weight = kKoordinatorKey + R"(shared-weight: '{"memory": "3"}')";
  const SavedCluster cluster(
      node_with("110Mi") + quota_pod("stray", "no-such-quota", "10Mi") +
      elastic_quota("keeps", "", "20Mi", "99Mi", "0", "0",
                    kKoordinatorKey + "allow-lent-resource: 'false'") +
      elastic_quota("heavy", "", "0", "99Mi", "0", "0", "", weight) +
      quota_pod("h", "heavy", "99Mi", "") +
      elastic_quota("light", "", "0", "99Mi", "0", "0", "",
                    kKoordinatorKey + R"(shared-weight: '{"memory": "1"}')") +
      quota_pod("l", "light", "99Mi", ""));
  EXPECT_EQ(cluster.runtime("keeps"), "20Mi");
  EXPECT_EQ(cluster.runtime("heavy"), "60Mi");
  EXPECT_EQ(cluster.runtime("light"), "20Mi");
  EXPECT_TRUE(cluster.line("heavy").used.is_zero());
}

TEST(QuotaMapping, TheLabelThenTheNamespacesNameThenTheList) {
  const std::string lists = elastic_quota("lists", "", "0", "9Mi", "0", "0", "",
                                          kKoordinatorKey + R"(namespaces: '["default"]')");
  const std::string pods = quota_pod("plain", "", "1Mi") + quota_pod("labelled", "lists", "2Mi");
  EXPECT_EQ(SavedCluster(lists + pods).line("lists").used.binary(), "3Mi");
  EXPECT_EQ(SavedCluster(lists + pods + elastic_quota("default", "", "0", "9Mi", "0", "0"))
                .line("default")
                .used.binary(),
            "1Mi");
}

TEST(QuotaOverused, NamesTheLeastImportantPodsAndSparesThoseThatStillFit) {
  const auto pod = [](const char* name, const char* memory, int priority,
                      const std::string& labels = "") {
    return quota_pod(name, "a", memory, fmt::format("nodeName: n, priority: {}", priority), labels);
  };
  const SavedCluster cluster(
      node_with("1Gi") + elastic_quota("a", "", "0", "10Mi", "10Mi", "25Mi") +
      pod("safe", "2Mi", 0, kKoordinatorKey + "preemptible: 'false'") + pod("tiny", "1Mi", 1) +
      pod("second", "8Mi", 3) + pod("first", "8Mi", 2) + pod("vital", "6Mi", 9));
  EXPECT_TRUE(mentions(cluster.check("quota_overused").at(0).remedy.text(),
                       "order: default/first, default/second."));
}

TEST(QuotaOverused, NotForBorrowingWithinTheRuntime) {
  EXPECT_TRUE(SavedCluster(node_with("1Gi") + elastic_quota("a", "", "0", "40Mi", "30Mi", "30Mi") +
                           quota_pod("p", "a", "30Mi"))
                  .check("quota_overused")
                  .empty());
}

TEST(QuotaTreeBroken, ACycleOrAMissingParentIsReportedAndTheRestStillJudged) {
  const SavedCluster cluster(
      node_with("1Gi") + founding_case() + elastic_quota("x", "y", "0", "1", "0", "0") +
      elastic_quota("y", "x", "0", "1", "0", "0") + elastic_quota("z", "gone", "0", "1", "0", "0"));
  EXPECT_EQ(cluster.check("quota_tree_broken").size(), 3U);
  EXPECT_EQ(cluster.runtime("borrower"), "10Mi");
  EXPECT_TRUE(SavedCluster(founding_case()).check("quota_tree_broken").empty());
}

TEST(QuotaShare, PropertiesHoldForSeededSiblings) {
  for (unsigned seed = 0; seed < 20'000; ++seed) {
    std::mt19937_64 random(seed);
    const std::int64_t scale = std::int64_t{1} << (random() % 56);
    const auto up_to = [&](std::int64_t most) {
      return static_cast<std::int64_t>(random() % (most + 1));
    };
    std::vector<QuotaShare> shares(1 + (random() % 8));
    std::vector<std::int64_t> maxima;
    std::int64_t mins = 0;
    for (QuotaShare& share : shares) {
      const std::int64_t max = maxima.emplace_back(up_to(scale));
      share = {.min = up_to(max),
               .demand = up_to(max),
               .weight = up_to(scale),
               .lends = random() % 4 != 0};
      share.demand = share.lends ? share.demand : std::max(share.demand, share.min);
      mins += share.min;
    }
    const std::int64_t total = up_to(4 * scale);
    divide(total, shares,
           {.rounding = seed % 2 == 0 ? Rounding::kHalfUp : Rounding::kLargestRemainder});
    std::int64_t given = 0;
    for (std::size_t i = 0; i < shares.size(); ++i) {
      given += shares[i].runtime;
      ASSERT_GE(shares[i].runtime, total >= mins ? std::min(shares[i].min, shares[i].demand) : 0)
          << "seed " << seed;
      ASSERT_LE(shares[i].runtime, maxima[i]) << "seed " << seed;
    }
    // Koordinator computes in doubles, which past 2^53 lose whole units.
    const std::int64_t lost = total / (std::int64_t{1} << 49U);
    ASSERT_LE(given, total + (std::ssize(shares) * std::ssize(shares)) + lost) << "seed " << seed;
  }
}

TEST(ClusterCommand, PrintsTheTreeBesideItsFindings) {
  const Finished once = run({cpuwarden_binary(), "cluster", "--once", "--objects", "-"},
                            node_with("1Gi") + founding_case());
  EXPECT_EQ(once.status, 1);
  EXPECT_TRUE(mentions(
      once.out, "\n  default/borrower  memory    0     40Mi  30Mi  30Mi     10Mi     30Mi\n"));
  EXPECT_TRUE(mentions(once.out, "default/early"));
  EXPECT_EQ(run({cpuwarden_binary(), "cluster", "--once", "--objects", "-"}, "a: [").status, 2);
}

}  // namespace
}  // namespace cpuwarden::test
