#include "agent/node/derive/remedies/remedies.h"

#include "agent/findings/make_remedy.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/process.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

const Culprit kService{.name = "backup", .by = UsedBy::kHost, .origin = "backup.service"};

NodeTraits small_node() { return {.online = cpus("0-7"), .housekeeping = {0}}; }

TEST(Remedies, ARealTimeHogIsNotSentToTheOnlyHousekeepingCpu) {
  NodeTraits node = small_node();
  Culprit hog = kService;
  hog.is_realtime = true;
  EXPECT_EQ(remedy_for(hog, 2, node).name, "spare-housekeeping");
  node.realtime_units = {"backup.service"};
  EXPECT_EQ(remedy_for_setting("systemd", {2}, node).name, "spare-housekeeping");
  node.housekeeping = {0, 1};
  EXPECT_EQ(remedy_for(hog, 2, node).name, "confine-unit");
}

TEST(Remedies, OnCgroupV1NoUnitGetsAllowedCpusAndNoRuntimeAnAffinityToPassOn) {
  NodeTraits node = small_node();
  node.has_cgroup_v1 = true;
  node.kernel = 6001;
  const Culprit runtime{.name = "containerd", .by = UsedBy::kHost, .origin = "containerd.service"};
  EXPECT_EQ(remedy_for(runtime, 2, node).name, "pin-unit");
  node.kernel = 6002;
  EXPECT_EQ(remedy_for(runtime, 2, node).command, "");
  EXPECT_EQ(remedy_for(kService, 2, node).name, "pin-unit");
  EXPECT_EQ(remedy_for_setting("systemd", {2}, node).command, "");
}

TEST(Remedies, AnInterruptIsSteeredOnlyIfItCanBeAndIsNoPodsOwn) {
  NodeTraits node = small_node();
  for (const auto& [irq, name] : std::vector<std::pair<DeviceIrq, std::string>>{
           {{24, "eth0", {2}, {2}}, "steer-irqs"},
           {{24, "vf", {2}, {2}, Steering::kByItsPod}, "leave-own-device"},
           {{24, "nvme", {2}, {0, 2}, Steering::kFixed}, "isolate-managed-irqs"},
           {{24, "nvme", {2}, {2}, Steering::kFixed}, "avoid-the-queue"},
           {{25, "other", {2}, {2}}, "find-the-device"}}) {
    node.irqs = {{irq}, ""};
    const Remedy chosen = remedy_for({.cause = Cause::kIrq, .irq = 24}, 2, node);
    EXPECT_EQ(chosen.name, name);
    EXPECT_EQ(chosen.command.empty(), name != "steer-irqs");
  }
}

TEST(Remedies, NoSettingIsChangedThatHasNoEffectOrIsRightAlready) {
  NodeTraits node = small_node();
  const Culprit throttled{.cause = Cause::kThrottle, .name = std::string(kRealtimeThrottling)};
  const Culprit shootdown{.cause = Cause::kIpi, .name = "flush_tlb_func"};
  node.rt_runtime = {"950000", ""};
  node.numa_balancing = "2";
  EXPECT_EQ(remedy_for(throttled, 2, node).name, "lift-rt-limit");
  EXPECT_EQ(remedy_for(shootdown, 2, node).undo, "sysctl kernel.numa_balancing=2");
  node.has_fair_server = true;
  node.numa_balancing = "0";
  EXPECT_EQ(remedy_for(throttled, 2, node).name, "stop-fair-server");
  EXPECT_EQ(remedy_for(shootdown, 2, node).command, "");
}

TEST(Remedies, OnlyAPodWithAControllerIsDeleted) {
  Scene scene;
  Pod& pod = scene.start("dpdk", "0-7").bind("dpdk");
  pod.api_uid = pod.uid;
  EXPECT_EQ(scene.one("pinning_missing").remedy.name, "replace-pod");
  pod.has_controller = true;
  EXPECT_EQ(scene.one("pinning_missing").remedy.command, "kubectl -n default delete pod dpdk");
  pod.api_uid = "its mirror's";
  EXPECT_EQ(scene.one("pinning_missing").remedy.name, "restart-static-pod");
}

TEST(Remedies, NoFindingSaysToRestartAKubeletThatWouldNotStart) {
  Scene scene;
  scene.assign("gone", "2-3").pass(15min);
  EXPECT_EQ(scene.one("core_leaked").remedy.name, "restart-kubelet");
  scene.cpu_ledger.checksum = Checksum::kBad;
  EXPECT_EQ(scene.one("core_leaked").remedy.name, "hold-the-restart");
  EXPECT_EQ(scene.one("checkpoint_invalid").remedy.name, "reset-checkpoint");
  scene.pin("dpdk", "4-5");
  EXPECT_EQ(scene.one("checkpoint_invalid").remedy.name, "drain-for-reset");
  scene.kubelet_process.is_running = false;
  scene.sources[Source::kKubeletProcess] = SourceStatus::ok();
  EXPECT_EQ(scene.one("kubelet_down").remedy.name, "mend-checkpoint-first");
}

TEST(Remedies, ARepairIsAdvisedOnlyWhereThisAgentMayMakeIt) {
  Scene scene;
  scene.pin("dpdk", "2-3").start("dpdk", "0-7");
  const Finding drift = scene.one("cpuset_drift");
  EXPECT_EQ(drift.remedy.command, "cpuwarden fix " + drift.id());
  scene.settings.installation.may_write_cgroups = false;
  EXPECT_EQ(scene.one("cpuset_drift").remedy.name, "replace-pod");
}

TEST(Remedies, AnyNameStaysOneWordAlsoThroughADebugPod) {
  const std::string unit = R"(a b'; $(false) {unit}\x2d.service)";
  const Remedy chosen =
      remedy_for({.name = "x", .by = UsedBy::kHost, .origin = unit}, 2, small_node());
  const Scratch bin;
  bin.write("systemctl", "#!/bin/sh\nprintf %s \"$3\"\n");
  bin.write("kubectl", "#!/bin/sh\nfor last; do :; done\nsh -c \"$last\"\n");
  output_of({"chmod", "+x", bin.path("systemctl"), bin.path("kubectl")});
  for (const Reader reader : {Reader::kOnTheNode, Reader::kAtKubectl}) {
    const std::string command = chosen.spelled_for(reader, "worker").command;
    EXPECT_EQ(command.starts_with("kubectl debug node/worker "), reader == Reader::kAtKubectl);
    EXPECT_EQ(output_of({"env", "PATH=" + bin.root() + ":/bin", "sh", "-c", command}), unit);
  }
}

TEST(Remedies, ACommandIsLeftOutUnlessItAndItsUndoAreWhole) {
  EXPECT_EQ(remedy("narrow-workqueues", {{"mask", "1"}}).command, "");
  EXPECT_EQ(remedy("narrow-workqueues", {{"mask", ""}, {"before", "ff"}}).undo, "");
  const Remedy start = remedy("start-kubelet", {{"unit", "k3s"}});
  EXPECT_EQ(start.spelled_for(Reader::kAtKubectl, "worker").command, "systemctl start k3s");
}

}  // namespace
}  // namespace cpuwarden::test
