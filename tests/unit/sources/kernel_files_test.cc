#include <bpf/btf.h>

#include "agent/base/text.h"
#include "agent/node/state/snapshot.h"
#include "agent/sources/cgroups/pod_cgroups.h"
#include "agent/sources/host/interrupts.h"
#include "agent/sources/host/procfs.h"
#include "agent/sources/host/topology.h"
#include "agent/tracing/bpf_support.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"

namespace cpuwarden::test {
namespace {

const std::string kId(64, 'a');

Account account_at(const std::string& path) {
  CgroupPlace place;
  for (const std::string_view name : split(path, '/')) {
    place = place_of_child(place, name);
  }
  return place.account;
}

TEST(CgroupPlace, ContainersOfEveryDriverAndRuntimeAtAnyDepth) {
  const std::string slice =
      "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod12_34.slice/";
  for (const std::string& path :
       {"kubepods/burstable/pod12-34/" + kId, "kubepods/pod12-34/crio-" + kId,
        slice + "cri-containerd-" + kId + ".scope",
        slice + "crio-" + kId + ".scope/container/deeper", slice + "docker-" + kId + ".scope",
        slice + "docker-" + kId + ".scope/kubepods/podinner/" + std::string(64, 'b'),
        "system.slice/docker-x.scope/kubelet.slice/kubelet-kubepods.slice/"
        "kubelet-kubepods-pod12_34.slice/cri-containerd-" +
            kId + ".scope",
        "system.slice/containerd.service/kubepods-pod12_34.slice:cri-containerd:" + kId}) {
    EXPECT_EQ(account_at(path), (Account{.pod_uid = "12-34", .container_id = kId})) << path;
  }
}

TEST(CgroupPlace, AMonitorIsNoContainer) {
  EXPECT_EQ(account_at("kubepods/pod12/crio-conmon-" + kId), Account{.pod_uid = "12"});
}

TEST(CgroupPlace, LookAlikesAreNoPods) {
  for (const char* path : {"system.slice/podman.service", "not-kubepods/pod12", "pod12",
                           "kubepods2.slice/kubepods2-pod12.slice"}) {
    EXPECT_EQ(account_at(path).pod_uid, "") << path;
  }
}

TEST(CgroupPlace, UnitsAndPlainContainers) {
  EXPECT_EQ(account_at("system.slice/udev.service/udev").unit, "udev.service");
  EXPECT_EQ(account_at("docker/" + kId + "/init").unit, "docker/aaaaaaaaaaaa");
  EXPECT_EQ(account_at("user.slice").unit, "");
}

PodCgroups pods_of(const Scratch& node) {
  CgroupTree tree(node.path("sys/fs/cgroup"));
  tree.scan();
  PodCgroups pods;
  EXPECT_NE(read_pod_cgroups(tree, pods).state, SourceState::kError);
  return pods;
}

TEST(PodCgroups, CrunsInnerCgroupIsTheOneThatBinds) {
  const NodeFiles node;
  const std::string scope = NodeFiles::cgroup_of("du") + "/crio-" + kId + ".scope";
  node.add_cgroup(scope, cpus("0-7"));
  node.add_cgroup(scope + "/container", cpus("2"));
  node.add_cgroup(scope + "/container/partition", cpus("3"));
  EXPECT_EQ(pods_of(node).at(uid_of("du")).containers.at(kId).cpus, cpus("2-3"));
}

TEST(PodCgroups, WithoutTheControllerTheAncestorsSetApplies) {
  const NodeFiles node;
  node.add_cgroup(NodeFiles::cgroup_of("du"), cpus("0-7"));
  node.write(NodeFiles::cgroup_of("du") + "/" + kId + "/cgroup.events", "populated 1\n");
  EXPECT_EQ(pods_of(node).at(uid_of("du")).containers.at(kId).cpus, cpus("0-7"));
}

TEST(CgroupTree, NoKubepodsIsAbsentAndAnEmptyOneIsNot) {
  const NodeFiles node;
  CgroupTree tree(node.path("sys/fs/cgroup"));
  tree.scan();
  EXPECT_EQ(tree.status().state, SourceState::kOk);
  node.remove("sys/fs/cgroup/kubepods.slice");
  tree.scan();
  EXPECT_EQ(tree.status().state, SourceState::kAbsent);
}

TEST(Topology, SocketsCoresAndNodesByTheKernelsNumbers) {
  const Scratch node;
  node.unpack_node("crio-48");
  node.write("sys/devices/system/cpu/nohz_full", "4-5\n");
  const Topology topology = must(TopologyReader(HostPaths::under(node.root())).read());
  EXPECT_EQ(topology.online, cpus("0-47"));
  EXPECT_EQ(topology.cpus.at(28).core, 4);
  EXPECT_EQ(topology.cpus.at(47).socket, 1);
  EXPECT_EQ(topology.cpus.at(47).numa_node, 1);
  EXPECT_EQ(topology.isolated, cpus("4-5"));
}

TEST(Topology, AnOfflineCpuAndASysfsUnderAnotherName) {
  const Scratch node;
  node.unpack_node("cpu-offline");
  output_of({"mv", node.path("sys"), node.path("host-sys")});
  const Topology topology = must(TopologyReader({.sysfs = node.path("host-sys")}).read());
  EXPECT_EQ(topology.offline.size(), 1);
  EXPECT_EQ(topology.cpus.size(), 7U);
}

TEST(Interrupts, AreGroupedByTypeAndFollowTheHeading) {
  const Scratch node;
  node.write("proc/interrupts",
             "     CPU0  CPU2\n 24:  1  2  PCI-MSI eth0\n 25:  1  3  PCI-MSI eth1\n"
             "LOC:  1  7  Local timer interrupts\nERR:  9\n");
  node.write("proc/stat", "cpu  2 0 0 0 0 0 0 0\ncpu2 0 0 0 0 0 100 200 300 0 0\n");
  const auto interrupts = must(InterruptReader(HostPaths::under(node.root())).read({2}));
  EXPECT_EQ(interrupts.at(2).counts,
            (std::map<std::string, std::uint64_t>{{"device", 5}, {"timer", 7}}));
  EXPECT_EQ(interrupts.at(2).time.at("softirq"), 2s);
}

TEST(Interrupts, OfManyDevicesThoseThatFireNowAreNamed) {
  const Scratch node;
  InterruptReader reader(HostPaths::under(node.root()));
  const auto read = [&](int quiet_one) {
    std::string table = fmt::format("CPU0\n 1: {} PCI-MSI eth0\n", quiet_one);
    for (int line = 2; line < 100; ++line) {
      table += fmt::format(" {}: 1000 PCI-MSI disk\n", line);
    }
    node.write("proc/interrupts", table);
    return must(reader.read({0})).at(0);
  };
  EXPECT_FALSE(read(1).devices.contains("1 eth0"));
  const CpuInterrupts second = read(2);
  EXPECT_EQ(second.devices.at("1 eth0"), 2U);
  EXPECT_EQ(second.devices.size(), InterruptReader::kMostDevices);
  EXPECT_FALSE(second.lists_all_devices);
  EXPECT_EQ(second.counts.at("device"), 98'002U);
}

TEST(Interrupts, TotalsNeverFall) {
  const Scratch node;
  InterruptReader reader(HostPaths::under(node.root()));
  const auto total_after = [&](const std::string& rows, const CpuSet& pinned = {1}) {
    node.write("proc/interrupts", " CPU0 CPU1\n" + rows);
    return must(reader.read(pinned)).at(1).counts.at("device");
  };
  EXPECT_EQ(total_after("24: 0 4294967290 MSI a\n25: 0 100 MSI b\n"), 4'294'967'390U);
  EXPECT_EQ(total_after("24: 0 4 MSI a\n25: 0 100 MSI b\n"), 4'294'967'400U) << "it wrapped";
  EXPECT_EQ(total_after("24: 0 4 MSI a\n25: 0 7 MSI c\n"), 4'294'967'407U)
      << "its number was reused";
  EXPECT_EQ(total_after("24: 9 5 MSI a\n", {0, 1}), 4'294'967'408U) << "one was freed";
}

TEST(Interrupts, ACountOfTenDigitsMayTouchItsLabel) {
  const Scratch node;
  node.write("proc/interrupts",
             " CPU0 CPU1 CPU2\nIPI0:1234567890         7         9   Rescheduling interrupts\n");
  EXPECT_EQ(
      must(InterruptReader(HostPaths::under(node.root())).read({1})).at(1).counts.at("reschedule"),
      7U);
}

TEST(RealtimeLimit, IsReadOnceAnHour) {
  const Scratch node;
  RealtimeLimit limit;
  const auto is_set_at = [&](Duration time, const char* value) {
    node.write("proc/sys/kernel/sched_rt_runtime_us", value);
    return must(limit.read(HostPaths::under(node.root()), {.now = {Instant(time)}})) != "-1";
  };
  EXPECT_TRUE(is_set_at(0s, "950000"));
  EXPECT_TRUE(is_set_at(59min, "-1"));
  EXPECT_FALSE(is_set_at(1h, "-1"));
}

TEST(BpfSupport, NamesTheRealCause) {
  BpfEnvironment host{.release = "5.10.0-1-amd64",
                      .missing_capabilities = {"CAP_BPF", "CAP_PERFMON"}};
  EXPECT_TRUE(mentions(host.explain(EPERM, "memlock"), "CAP_BPF"));
  host.missing_capabilities.clear();
  EXPECT_TRUE(mentions(host.explain(EINVAL, ""), "too old"));
  host.release = "5.14.0-427.el9";
  EXPECT_TRUE(mentions(host.explain(ESRCH, ""), "BTF"));
  host.has_btf = true;
  EXPECT_TRUE(mentions(host.explain(EPERM, "memlock"), "agent.seccompProfile"));
}

// As the kernel nests them: a spinlock_t holds an rt_mutex on PREEMPT_RT, and a raw one never does.
bool is_safe_with_lock(const char* member, const char* inner_type) {
  const std::unique_ptr<btf, void (*)(btf*)> types(btf__new_empty(), btf__free);
  const int inner = btf__add_struct(types.get(), inner_type, 4);
  const int lock = btf__add_struct(types.get(), "lock", 4);
  btf__add_field(types.get(), member, inner, 0, 0);
  const int alias = btf__add_typedef(types.get(), "lock_t", lock);
  btf__add_struct(types.get(), "bpf_ringbuf", 4);
  btf__add_field(types.get(), "spinlock", alias, 0, 0);
  return ring_buffer_is_safe(types.get());
}

TEST(BpfSupport, TheRingBufferIsAvoidedOnlyWhereItsLockSleeps) {
  EXPECT_FALSE(is_safe_with_lock("lock", "rt_mutex_base"));
  EXPECT_TRUE(is_safe_with_lock("raw_lock", "qspinlock"));
  EXPECT_TRUE(is_safe_with_lock("rlock", "raw_spinlock"));
}

}  // namespace
}  // namespace cpuwarden::test
