// The agent beside a socket that stands for the kubelet: its start, its stop and edits in between.
#include <sys/socket.h>
#include <sys/un.h>

#include "agent/base/text.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/expect.h"

namespace cpuwarden::test {
namespace {

class RunningKubelet : public testing::Test {
 protected:
  RunningKubelet() {
    node.pin("dpdk", cpus("2-3"));
    start_kubelet();
  }

  void start_kubelet() {
    node.make_folder("var/lib/kubelet/device-plugins");
    node.remove(kSocket);
    sockaddr_un address{.sun_family = AF_UNIX};
    node.path(kSocket).copy(&address.sun_path[0], sizeof(address.sun_path) - 1);
    listener = UniqueFd(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    // NOLINTNEXTLINE(*-reinterpret-cast): the socket API
    ASSERT_EQ(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)), 0);
    ASSERT_EQ(listen(listener.get(), 1), 0);
  }

  // File times advance in ticks, so it writes until the edit is later than the kubelet's start.
  void reserve(const std::string& list) const {
    ASSERT_TRUE(eventually([&] {
      const std::string path = node.write(
          "var/lib/kubelet/config.yaml",
          "kind: KubeletConfiguration\ncpuManagerPolicy: static\nreservedSystemCPUs: " + list);
      return must(file_info(path)).changed > must(file_info(node.path(kSocket))).modified;
    }));
  }

  static std::string kinds_of(ClockedAuditor& agent) {
    agent.wait(1min);
    return join(agent.kinds(), " ");
  }

  static constexpr const char* kSocket = "var/lib/kubelet/device-plugins/kubelet.sock";
  NodeFiles node;
  UniqueFd listener;
};

TEST_F(RunningKubelet, AStagedReservationWarnsOnlyOfTheNextStartEvenAfterTheAgentRestarts) {
  std::optional<ClockedAuditor> agent(std::in_place, node, Arguments{});
  reserve("0-2");
  EXPECT_EQ(kinds_of(*agent), "checkpoint_invalid");
  agent.emplace(node, Arguments{});
  EXPECT_EQ(kinds_of(*agent), "checkpoint_invalid");
  EXPECT_EQ(agent->last().cpus.at(1).pool, Pool::kShared);
  EXPECT_EQ(agent->last().checks.at("core_unaccounted"), "");
}

TEST_F(RunningKubelet, AnEditTakesEffectWhenTheKubeletRestarts) {
  ClockedAuditor agent(node, {});
  reserve("0-1");
  EXPECT_EQ(agent.audit().cpus.at(1).pool, Pool::kShared);
  start_kubelet();
  EXPECT_EQ(agent.audit().cpus.at(1).pool, Pool::kReserved);
}

TEST_F(RunningKubelet, AnEditFromBeforeTheAgentsFirstStartLeavesEppAlone) {
  reserve("1");
  node.set_epp({0}, "performance");
  ClockedAuditor agent(node, kCorrecting);
  EXPECT_TRUE(
      mentions(agent.wait(5min).not_correcting_because, "has changed since the kubelet started"));
  EXPECT_EQ(node.cpus_at("performance"), CpuSet{0});
}

TEST_F(RunningKubelet, AStopIsReportedButNotARestartWithinTheGrace) {
  ClockedAuditor agent(node, {});
  EXPECT_FALSE(UniqueFd(accept(listener.get(), nullptr, nullptr))) << "the probe woke the kubelet";
  listener = {};
  EXPECT_TRUE(agent.wait(20s).findings.empty());
  start_kubelet();
  EXPECT_EQ(kinds_of(agent), "");
  listener = {};
  EXPECT_EQ(kinds_of(agent), "kubelet_down");
}

// As in a pod: the rootfs is a folder of mounts, and only some of the host's folders are there.
TEST_F(RunningKubelet, AFolderThatIsNotMountedIsNotEmpty) {
  node.write("units/kubelet.service",
             "[Service]\nEnvironmentFile=-/etc/default/kubelet\n"
             "ExecStart=kubelet --reserved-cpus=0 $EXTRA\n");
  const auto doctor = [&](const std::string& more) {
    return run(
        {"unshare", "--map-root-user", "--mount", "sh", "-ec",
         R"(cd "$0"; rm -rf host; mkdir -p host/sys host/etc/systemd/system host/usr/lib/systemd/system
                   mount --rbind /sys host/sys
                   for folder in etc/systemd/system usr/lib/systemd/system; do
                     mount -t tmpfs none host/$folder
                   done
                   cp units/* host/etc/systemd/system; eval "$2"; exec "$1" doctor --path.rootfs host)",
         node.root(), cpuwarden_binary(), more});
  };
  NEEDS(run({"unshare", "--map-root-user", "--mount", "true"}).status == 0, "a mount namespace");
  NEEDS(must(file_info(node.root())).device == must(file_info("/")).device,
        "TMPDIR on the root file system");
  EXPECT_TRUE(mentions(doctor("").out, "/etc/default/kubelet is not mounted"));
  const std::string mounted =
      doctor("mkdir host/etc/default; mount -t tmpfs none host/etc/default").out;
  EXPECT_TRUE(mentions(mounted, "0 (/etc/systemd/system/kubelet.service)"));
}

}  // namespace
}  // namespace cpuwarden::test
