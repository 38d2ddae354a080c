#include "tests/support/expect.h"
#include "tests/support/owned_node.h"

namespace cpuwarden::test {
namespace {

Finished check_files(const NodeFiles& node) {
  return run(Arguments{cpuwarden_binary(), "check"} + node.flags());
}

TEST(Blindness, WhatEveryKubeletHasIsInErrorWhereItIsMissing) {
  for (const auto& [folder, source] : {std::pair{"var/lib/kubelet", Source::kKubeletCpu},
                                       {"sys/fs/cgroup/kubepods.slice", Source::kCgroups},
                                       {"sys/fs/cgroup", Source::kCgroups},
                                       {"var/log", Source::kPodLogs}}) {
    NodeFiles node;
    node.pin("dpdk", cpus("2-3"));
    node.set_epp(cpus("2-3"), "performance");
    node.remove(folder);
    EXPECT_TRUE(ClockedAuditor(node, kCorrecting).wait(5min).sources.failed(source)) << folder;
    EXPECT_EQ(node.cpus_at("performance"), cpus("2-3")) << folder;
    EXPECT_EQ(check_files(node).status, 2) << folder;
  }
}

TEST(Blindness, AStaticMemoryPolicyMustHaveItsCheckpoint) {
  const NodeFiles node;
  EXPECT_FALSE(ClockedAuditor(node, {}).last().sources.failed(Source::kKubeletMemory));
  node.write("var/lib/kubelet/config.yaml",
             node.read("var/lib/kubelet/config.yaml") + "\nmemoryManagerPolicy: Static\n");
  EXPECT_TRUE(ClockedAuditor(node, {}).last().sources.failed(Source::kKubeletMemory));
}

TEST(Blindness, NotWithoutAKubeletOrBeforeItsFirstStart) {
  NodeFiles node;
  node.remove("sys/fs/cgroup/kubepods.slice");
  EXPECT_EQ(check_files(node).status, 0) << "an empty checkpoint may be left over";
  node.assign("dpdk", cpus("2-3"));
  node.write("proc/uptime", "20.00 0.00\n");
  EXPECT_EQ(check_files(node).status, 0);
  node.remove("var/lib/kubelet");
  node.write("proc/uptime", "86400.00 0.00\n");
  EXPECT_EQ(check_files(node).status, 0);
}

}  // namespace
}  // namespace cpuwarden::test
