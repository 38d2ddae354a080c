#include "tests/support/cluster_text.h"
#include "tests/support/expect.h"
#include "tests/support/queue_text.h"

namespace cpuwarden::test {
namespace {

std::vector<std::string> leaked_from(const std::string& pool) {
  std::vector<std::string> addresses;
  for (const Finding& finding :
       SavedCluster(pool + batch_pod("runs") + batch_pod("starts", "", "Pending") +
                    batch_pod("done", "", "Succeeded"))
           .check("ip_leaked")) {
    addresses.push_back(finding.actual);
  }
  return addresses;
}

TEST(PoolAddressLeaked, ForAPodThatIsGoneOrFinishedAndNoOther) {
  EXPECT_EQ(leaked_from(address_pool({{1, "runs"}, {2, "starts"}, {3, "done"}, {260, "gone"}},
                                     "10.1.0.0/16")),
            (std::vector<std::string>{"10.1.0.3", "10.1.1.4"}));
  EXPECT_EQ(leaked_from(address_pool({{17, "gone"}}, "fd00::/64")),
            std::vector<std::string>{"fd00::11"});
}

TEST(PoolAddressLeaked, NotWithoutThePodsNorFromABrokenPool) {
  EXPECT_TRUE(SavedCluster(address_pool({{1, "runs"}})).check("ip_leaked").empty());
  EXPECT_THROW(leaked_from(address_pool({{1, "runs"}}, "nowhere")), std::runtime_error);
}

}  // namespace

}  // namespace cpuwarden::test
