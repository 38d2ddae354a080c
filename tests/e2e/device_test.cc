#include <thread>
#include "tests/e2e/kubelet.h"

namespace cpuwarden::test {
namespace {

class Devices : public Reconfigured {};

// The kubelet leaves such a file when plugins register at once.
TEST_F(Devices, OnesThatTheCheckpointLacksAreTakenFromTheKubelet) {
  const DevicePlugins plugins;
  const std::string checkpoint = "/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint";
  guest(R"(sed -i.whole -E 's|("lab.test/gpu":)\[[^]]*\]|\1[]|' )" + checkpoint);
  EXPECT_TRUE(mentions(guest("cat " + checkpoint), R"("lab.test/gpu":[])"));
  const NodeAgent agent("");
  EXPECT_TRUE(eventually([&] {
    return agent.get("/api/v1/admission")
        .body.contains(R"("lab.test/gpu":{"groups":[{"numa_nodes":"1","total":1,"free":1}]})");
  })) << agent.get("/api/v1/admission").body;
  guest(fmt::format("mv {0}.whole {0}", checkpoint));
}

TEST_F(Devices, APinnedAndAnUnpinnedPodFarFromTheirDevicesAreFound) {
  write_config({{"topologyManagerPolicy", "none"}});
  ASSERT_TRUE(kubelet_starts());
  const DevicePlugins plugins;
  NodeAgent agent("--grace 1s");
  // Without a policy the kubelet takes CPUs from the fuller NUMA node, wherever the device is.
  EXPECT_TRUE(cpus("0-3").intersects(start("far", 1, "lab.test/gpu: 1")));
  start("nowhere", 1, "lab.test/key: 1");
  const Json pinned = agent.await_finding("device_misplaced", R"("pod":"far")");
  EXPECT_EQ(pinned["severity"].text(), "info");
  EXPECT_TRUE(mentions(pinned["message"].text(), "lab.test/gpu is on NUMA node 1"));
  EXPECT_EQ(findings_of(agent.report(), "device_misplaced").size(), 1U);
  delete_pod("far");
  EXPECT_TRUE(agent.closes("device_misplaced"));

  const auto start_spinning_on = [](int cpu) {
    apply_yaml(fmt::format(R"({{apiVersion: v1, kind: Pod, metadata: {{name: on-{0}}}, spec: {{
        terminationGracePeriodSeconds: 1, containers: [{{name: app, image: "localhost/busybox:lab",
        command: [sh, -c, "taskset -c {0} yes >/dev/null"],
        resources: {{limits: {{lab.test/gpu: 1}}}}}}]}}}})",
                           cpu));
    await_ready(fmt::format("on-{}", cpu));
  };
  start_spinning_on(3);
  EXPECT_TRUE(mentions(agent.await_finding("device_misplaced", R"("pod":"on-3")")["message"].text(),
                       "of its time on other NUMA nodes"));
  EXPECT_GT(agent.metric("container_far_from_device_seconds_total", {"on-3"}).value_or(0), 3);
  EXPECT_TRUE(
      mentions(guest_cpuwarden("explain default/on-3").out, "of its time off its devices'"));
  kubectl({"delete", "pod", "on-3", "--timeout=4m"});

  start_spinning_on(6);
  EXPECT_TRUE(eventually(
      [&] { return agent.metric("container_far_from_device_seconds_total", {"on-6"}).has_value(); },
      kMaxWait));
  std::this_thread::sleep_for(20s);
  EXPECT_LT(agent.metric("container_far_from_device_seconds_total", {"on-6"}).value_or(9), 3);
  EXPECT_TRUE(findings_of(agent.report(), "device_misplaced").empty());
}

}  // namespace
}  // namespace cpuwarden::test
