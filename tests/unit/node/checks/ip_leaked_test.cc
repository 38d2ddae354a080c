#include "tests/support/cni_files.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

TEST(IpLeaked, TellsTheRoomLeftInTheRange) {
  const CniFiles node;
  EXPECT_EQ(node.found("ip_leaked", "actual"), Arguments{});
  node.hold("pods", "10.0.0.3", "gone");
  EXPECT_EQ(node.found("ip_leaked", "actual"), Arguments{"10.0.0.3"});
  EXPECT_TRUE(mentions(node.found("ip_leaked", "message").at(0), "11 still free"));
}

TEST(IpLeaked, OnASecondNetworkWithNoEth0AndNoConfigFile) {
  const CniFiles node;
  node.hold("sriov-net", "fd00::9", "gone", "net1");
  node.cache("sriov-net", "gone", "net1");
  EXPECT_EQ(node.found("ip_leaked", "pod"), Arguments{"gone"});
  EXPECT_TRUE(mentions(node.found("ip_leaked", "message").at(0), "253 still free"));
}

TEST(IpLeaked, ForTheEarlierSandboxOfALivePod) {
  const CniFiles node;
  node.write("var/lib/cni/networks/pods/10.0.0.4", id_of("web", "earlier-sandbox"));
  EXPECT_EQ(node.found("ip_leaked", "actual"), Arguments{"10.0.0.4"});
}

TEST(IpLeaked, AnEmptyFileOnlyOnceItHasStayedEmpty) {
  const CniFiles node;
  node.write("var/lib/cni/networks/pods/10.0.0.6", std::string("\0\xff garbage", 10));
  const std::string empty = node.write("var/lib/cni/networks/pods/10.0.0.5", "");
  EXPECT_EQ(node.found("ip_leaked", "actual"), Arguments{});
  EXPECT_EQ(node.found("ip_leaked", "actual", {"--grace", "0"}), Arguments{"10.0.0.5"});
  output_of({"touch", "-d", "1 hour ago", empty});
  EXPECT_EQ(node.found("ip_leaked", "actual"), Arguments{"10.0.0.5"});
}

TEST(IpLeaked, NotForOtherRuntimes) {
  const CniFiles node;
  node.write("etc/cni/net.d/00-podman.conflist", R"({"name": "podman"})");
  node.hold("podman", "10.88.0.2", "toolbox");
  node.hold("pods", "10.0.0.7", "guest");
  node.cache("pods", "guest", "eth0", "");
  EXPECT_EQ(node.found("ip_leaked", "actual"), Arguments{});
}

TEST(IpLeaked, NotForASandboxThatCrioRunsWithoutACgroup) {
  const CniFiles node;
  node.remove(fmt::format("{}/cri-containerd-{}.scope", NodeFiles::cgroup_of("web"),
                          id_of("web", "sandbox")));
  node.hold("pods", "10.0.0.3", "gone");
  node.cache("pods", "gone");
  node.hold("pods", "10.0.0.4", "unexplained");
  EXPECT_EQ(node.found("ip_leaked", "actual"), Arguments{"10.0.0.3"});
}

TEST(IpLeaked, IsSkippedWhileItsOnlySuspectCannotBeJudged) {
  const CniFiles node;
  node.remove(fmt::format("{}/cri-containerd-{}.scope", NodeFiles::cgroup_of("web"),
                          id_of("web", "sandbox")));
  EXPECT_EQ(node.found("ip_leaked", "actual"), Arguments{});
  node.hold("pods", "10.0.0.4", "unexplained");
  EXPECT_TRUE(mentions(run(Arguments{cpuwarden_binary(), "check"} + node.flags()).out,
                       "skipped: ip_leaked (an address names no pod"));
}

TEST(IpLeaked, AMultusNetworkWithNoLivePod) {
  const CniFiles node;
  node.hold("data", "192.0.2.5", "gone", "fast0");
  EXPECT_EQ(node.found("ip_leaked", "actual"), Arguments{});

  node.cache("data", "gone", "fast0");
  const std::string name = fmt::format("results/data-{}-fast0", id_of("gone", "sandbox"));
  node.write("var/lib/cni/multus/" + name, node.read("var/lib/cni/" + name));
  node.remove("var/lib/cni/" + name);
  EXPECT_EQ(node.found("ip_leaked", "pod"), Arguments{"gone"});
  EXPECT_EQ(node.found("cni_cache_stale", "object"), Arguments{"/var/lib/cni/multus/results"});

  node.remove("var/lib/cni/multus");
  node.hold("data", "192.0.2.5", "gone", "net1");
  EXPECT_EQ(node.found("ip_leaked", "actual"), Arguments{"192.0.2.5"});
}

}  // namespace
}  // namespace cpuwarden::test
