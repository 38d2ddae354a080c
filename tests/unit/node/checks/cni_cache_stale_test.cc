#include <unistd.h>

#include "agent/sources/cni/cni_cache.h"
#include "tests/support/cni_files.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

TEST(CniCacheStale, OneFindingWithACount) {
  const CniFiles node;
  node.cache("podman", "toolbox", "eth0", "");
  EXPECT_EQ(node.found("cni_cache_stale", "actual"), Arguments{});
  node.cache("cni-loopback", "gone", "lo");
  node.write("var/lib/cni/results/pods-" + id_of("gone", "sandbox") + "-eth0", R"({"kind":"cniCa)");
  EXPECT_EQ(node.found("cni_cache_stale", "actual"), Arguments{"2"});
}

TEST(CniCacheStale, InAnotherFolder) {
  const CniFiles node;
  node.write("multus/results/net-" + id_of("gone", "sandbox") + "-net1", "");
  EXPECT_EQ(node.found("cni_cache_stale", "actual", {"--path.cni-cache", node.path("multus")}),
            Arguments{"1"});
}

TEST(CniCacheStale, AHugeFolderIsCountedAndOnlySampled) {
  constexpr std::size_t kFiles = 300'000;
  const CniFiles node;
  const std::string folder = node.path("var/lib/cni/results");
  std::string original;
  for (std::size_t i = 0; i < kFiles; ++i) {
    if (i % 50'000 == 0) {  // links are quicker to make than files, and ext4 allows 65,000 to one
      original = node.write(fmt::format("original-{}", i), "");
    }
    ASSERT_EQ(link(original.c_str(), fmt::format("{}/pods-{:064x}-eth0", folder, i).c_str()), 0);
  }
  EXPECT_EQ(must(read_cni_cache(folder, {})).sampled.size(), kCniSample);
  EXPECT_EQ(node.found("cni_cache_stale", "actual"), Arguments{std::to_string(kFiles)});
}

}  // namespace
}  // namespace cpuwarden::test
