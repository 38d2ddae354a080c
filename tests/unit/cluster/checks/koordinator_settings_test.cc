#include "tests/support/cluster_text.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

const Known<bool> kOn(true, "the test");
const Known<bool> kOff(false, "the test");

// Teams a, b and so on each ask for everything, and publish these runtimes. Amounts this small
// stand for GPUs.
std::string hungry_teams(int total, int min, const std::vector<int>& runtimes) {
  std::string yaml = node_with(std::to_string(total));
  for (char letter = 'a'; const int runtime : runtimes) {
    const std::string name(1, letter++);
    yaml += elastic_quota(name, "", std::to_string(min), "99", std::to_string(runtime), "0") +
            quota_pod(name, name, "99", "");
  }
  return yaml;
}

std::size_t count_stale(const std::string& yaml, const KoordinatorSettings& declared = {}) {
  return SavedCluster(yaml, declared).check("quota_runtime_stale").size();
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

TEST(KoordinatorRounding, AnExactDivisionHasNoSlack) {
  EXPECT_EQ(count_stale(hungry_teams(8, 1, {2, 2, 2, 2})), 0U);
  EXPECT_EQ(count_stale(hungry_teams(8, 1, {3, 1, 2, 2})), 2U);
}

TEST(KoordinatorRounding, OnlyWhatOneOfItsReleasesGivesIsAccepted) {
  EXPECT_EQ(count_stale(hungry_teams(8, 0, {3, 3, 3})), 0U);
  EXPECT_EQ(count_stale(hungry_teams(8, 0, {3, 3, 2})), 0U);
  EXPECT_EQ(count_stale(hungry_teams(8, 0, {2, 3, 4})), 2U);
}

TEST(KoordinatorSetting, MinsMayBeScaledOrNotUnlessAFlagSays) {
  const std::string scaled = hungry_teams(8, 6, {4, 4});
  const std::string whole = hungry_teams(8, 6, {6, 6});
  EXPECT_EQ(count_stale(scaled) + count_stale(whole), 0U);
  EXPECT_EQ(count_stale(hungry_teams(8, 6, {5, 5})), 2U);
  EXPECT_EQ(count_stale(whole, {.min_quota_scale = kOn}), 2U);
  EXPECT_EQ(count_stale(scaled, {.min_quota_scale = kOff}), 2U);
}

TEST(KoordinatorSetting, WithNoRuntimeAnywhereOnlyMaxIsALimit) {
  const auto using_of_max = [](const std::string& max) {
    return replaced(
        node_with("8") + elastic_quota("a", "", "0", max, "0", "9") + quota_pod("p", "a", "9"),
        "/runtime:", "/request:");
  };
  EXPECT_EQ(count_stale(using_of_max("9")), 0U);
  EXPECT_TRUE(SavedCluster(using_of_max("9")).check("quota_overused").empty());
  EXPECT_EQ(SavedCluster(using_of_max("7")).check("quota_overused").at(0).expected, "7");
  EXPECT_EQ(count_stale(using_of_max("9"), {.runtime_quota = kOn}), 1U);
  EXPECT_EQ(count_stale(hungry_teams(8, 1, {7, 7}), {.runtime_quota = kOff}), 0U);
}

TEST(KoordinatorSetting, OneGuaranteeShowsThatNoQuotaLends) {
  const std::string teams = node_with("10") + elastic_quota("idle", "", "4", "10", "0", "0") +
                            quota_pod("p", "busy", "10", "");
  const std::string plain = teams + elastic_quota("busy", "", "1", "10", "0", "0");
  EXPECT_EQ(SavedCluster(plain).runtime("busy"), "10");
  EXPECT_EQ(SavedCluster(plain, {.guarantee_usage = kOn}).runtime("busy"), "6");
  EXPECT_EQ(
      SavedCluster(teams + elastic_quota("busy", "", "1", "10", "0", "0", "",
                                         kKoordinatorKey + R"(guaranteed: '{"memory": "1"}')"))
          .runtime("busy"),
      "6");
}

TEST(KoordinatorSetting, ANodesReservationComesOffUnderTheDefaultPolicy) {
  const auto runtime_with = [](const std::string& reservation) {
    return SavedCluster(replaced(hungry_teams(10, 0, {1}), "{name: n}",
                                 "{name: n, annotations: {node.koordinator.sh/reservation: '" +
                                     reservation + "'}}"))
        .runtime("a");
  };
  EXPECT_EQ(runtime_with(R"({"resources": {"memory": "4"}})"), "6");
  EXPECT_EQ(runtime_with(R"({"resources": {"memory": "40"}})"), "0");
  EXPECT_EQ(runtime_with(R"({"resources": {"memory": "4"}, "applyPolicy": "ReservedCPUsOnly"})"),
            "10");
  EXPECT_EQ(runtime_with("{"), "10");
}

TEST(KoordinatorSetting, ASeparateTreeMaySpareTheDefaultOne) {
  const auto runtime_beside = [](const std::string& label) {
    return SavedCluster(hungry_teams(10, 0, {1}) +
                        elastic_quota("tree", "", "0", "4", "0", "0",
                                      kKoordinatorKey + "is-root: 'true', " + label,
                                      kKoordinatorKey + R"(total-resource: '{"memory": "4"}')"))
        .runtime("a");
  };
  EXPECT_EQ(runtime_beside(""), "6");
  EXPECT_EQ(runtime_beside(kKoordinatorKey + "ignore-default-tree: 'true'"), "10");
}

TEST(KoordinatorSetting, OldResourceNamesAreChargedAsTheNewOnes) {
  const SavedCluster cluster(
      replaced(node_with("8") + quota_pod("p", "a", "3"), "memory", "koordinator.sh/batch-cpu") +
      replaced(elastic_quota("a", "", "0", "9", "3", "3"), "memory", "kubernetes.io/batch-cpu"));
  EXPECT_EQ(cluster.line("a", "kubernetes.io/batch-cpu").used.decimal(), "3");
  EXPECT_TRUE(cluster.check("quota_runtime_stale").empty());
}

}  // namespace

}  // namespace cpuwarden::test
