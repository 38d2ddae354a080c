#include "agent/cli/command_line.h"
#include "agent/node/derive/derive.h"
#include "agent/sources/node_reader.h"
#include "tests/support/expect.h"
#include "tests/support/must.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {
namespace {

class LightRead : public testing::Test {
 protected:
  LightRead() {
    node.pin("dpdk", cpus("2-3"));
    node.start("web", cpus("0-1,4-7"));
    read(Depth::kFull);
  }

  // The depth that it came to.
  Depth read(Depth depth) {
    snapshot.depth = depth;
    reader.read_everything(snapshot);
    derive(snapshot);
    return snapshot.depth;
  }

  static std::string app_of(const std::string& pod) {
    return fmt::format("{}/cri-containerd-{}.scope", NodeFiles::cgroup_of(pod), id_of(pod));
  }

  ContainerCgroup& container(const std::string& pod) {
    return snapshot.cgroups.at(uid_of(pod)).containers.at(id_of(pod));
  }

  NodeFiles node;
  Options options = parse_command_line(Arguments{"run"} + node.flags()).value();
  NodeReader reader{options, false};
  Snapshot snapshot;
};

TEST_F(LightRead, KeepsWhatItKnowsOfAPodUntilItsCpusetChanges) {
  container("web").details.quota = CfsQuota{50'000};
  ASSERT_EQ(read(Depth::kLight), Depth::kLight);
  EXPECT_EQ(container("web").details.quota.value().quota_us, 50'000);
  EXPECT_TRUE(snapshot.reread_pods.empty());

  node.add_cgroup(app_of("web"), {5});
  ASSERT_EQ(read(Depth::kLight), Depth::kLight);
  EXPECT_EQ(snapshot.ownership.pinned.str(), "2-3,5");
  EXPECT_TRUE(snapshot.reread_pods.contains(uid_of("web")));
}

TEST_F(LightRead, SeesTasksComeAnywhereAndGoWhereCpusAreHeld) {
  node.add_cgroup(app_of("web"), {5}, false);
  read(Depth::kFull);
  node.add_cgroup(app_of("web"), {5});
  node.add_cgroup(app_of("dpdk"), cpus("2-3"), false);
  ASSERT_EQ(read(Depth::kLight), Depth::kLight);
  EXPECT_TRUE(container("web").has_tasks);
  EXPECT_FALSE(container("dpdk").has_tasks);
}

TEST_F(LightRead, BecomesFullWhileASourceIsInError) {
  node.write(app_of("web") + "/cpuset.cpus.effective", "nonsense");
  read(Depth::kLight);
  EXPECT_TRUE(snapshot.sources.failed(Source::kCgroups));
  node.add_cgroup(app_of("web"), {5});
  EXPECT_EQ(read(Depth::kLight), Depth::kFull);
  EXPECT_EQ(read(Depth::kLight), Depth::kLight);
}

TEST_F(LightRead, BecomesFullWhereAFindingOpensAtFirstSight) {
  snapshot.settings.grace = 0s;
  EXPECT_EQ(read(Depth::kLight), Depth::kFull);
}

}  // namespace
}  // namespace cpuwarden::test
