#include <unistd.h>

#include "agent/io/json_writer.h"
#include "agent/report/capacity.h"
#include "agent/sources/cgroups/cgroup_details.h"
#include "agent/sources/host/numa_memory.h"
#include "agent/sources/kubelet/cpu_checkpoint.h"
#include "agent/sources/kubelet/device_checkpoint.h"
#include "agent/sources/kubelet/memory_checkpoint.h"
#include "agent/sources/kubelet/pod_resources.h"
#include "tests/support/expect.h"
#include "tests/support/node_files.h"
#include "tests/support/scene.h"

namespace cpuwarden::test {
namespace {

Checksum cpu_checksum(const std::string& fields) {
  return must(parse_cpu_checkpoint("{" + fields + "}")).checksum;
}

const std::string kMemoryState =
    R"("policyName":"Static","machineState":{"0":{"numberOfAssignments":1,"memoryMap":{"memory":{"total":1000,)"
    R"("systemReserved":100,"allocatable":900,"reserved":200,"free":700}},"cells":[0]}},)"
    R"("entries":{"u1":{"app":[{"numaAffinity":[0],"type":"memory","size":200}]}})";

// The sums are from Kubernetes' own tests and proposals.
TEST(Checksum, MatchesUpstreamsValues) {
  EXPECT_EQ(cpu_checksum(R"("policyName":"none","defaultCPUSet":"4-6","checksum":354655845)"),
            Checksum::kGood);
  EXPECT_EQ(cpu_checksum(R"("policyName":"static","defaultCpuSet":"0-63","checksum":1058907510)"),
            Checksum::kGood);
  EXPECT_EQ(cpu_checksum(R"("policyName":"none","defaultCpuSet":"1-3","checksum":3610638499,
                            "entries":{"pod":{"container2":"1-3","container1":"4-6"}})"),
            Checksum::kGood);
  EXPECT_EQ(cpu_checksum(R"("policyName":"static","defaultCpuSet":"0-62","checksum":1058907510)"),
            Checksum::kBad);
}

TEST(Checksum, OfEveryFormatIsVerified) {
  const std::string v3 = R"("policyName":"static","defaultCpuSet":"1-2",
      "entries":{"pod1":{"container1":"5-6","container2":"3-4"}},"podEntries":{"pod2":{"cpuSet":"7-9"}},)";
  EXPECT_EQ(cpu_checksum(v3 + R"("checksum":766259872)"), Checksum::kGoodWithPodLevel);
  EXPECT_EQ(cpu_checksum(v3 + R"("checksum":766259873)"), Checksum::kBad);
  const std::string v4 = R"("data":"{\"policyName\":\"none\",\"defaultCPUSet\":\"4-6\"}",)";
  EXPECT_EQ(cpu_checksum(v4 + R"("dataChecksum":657950972)"), Checksum::kGood);
  EXPECT_EQ(cpu_checksum(v4 + R"("dataChecksum":657950973,"checksum":0)"), Checksum::kBad);
  EXPECT_EQ(cpu_checksum(R"("policyName":"none","defaultCpuSet":"","checksum":3242152201)"),
            Checksum::kGoodUntil136);
}

TEST(Checksum, ZeroIsAcceptedForTheMemoryCheckpointOnlyByLaterKubelets) {
  EXPECT_EQ(cpu_checksum(R"("policyName":"static","defaultCpuSet":"0","checksum":0)"),
            Checksum::kGood);
  EXPECT_EQ(
      must(parse_memory_checkpoint("{" + kMemoryState + R"(,"checksum":2301046704})")).checksum,
      Checksum::kGood);
  EXPECT_EQ(must(parse_memory_checkpoint("{" + kMemoryState + R"(,"checksum":0})")).checksum,
            Checksum::kSkippedFrom136);
}

TEST(MemoryCheckpoint, LaterFormatsAreReadAndTheirSumsVerified) {
  const std::string v2 =
      "{" + kMemoryState +
      R"(,"checksum":1,"podEntries":{"u1":{"memoryBlocks":[{"numaAffinity":[0],"type":"memory","size":300}]}}})";
  for (const std::string& text :
       {v2, JsonObject().text("data", v2).number("dataChecksum", 1).str()}) {
    const MemoryLedger ledger = must(parse_memory_checkpoint(text));
    EXPECT_EQ(ledger.checksum, Checksum::kBad);
    ASSERT_EQ(ledger.pods.at("u1").charged().size(), 1U);
    EXPECT_EQ(ledger.pods.at("u1").charged()[0].size, 300U);
  }
}

TEST(MemoryCheckpoint, MalformedIsNeverEmpty) {
  for (const char* text : {"", "{}", R"({"policyName":"Static","machineState":[]})",
                           R"({"policyName":"Static","machineState":{"x":{}}})",
                           R"({"policyName":"Static","entries":{"u":{"app":[{"size":-1}]}}})"}) {
    EXPECT_FALSE(parse_memory_checkpoint(text)) << text;
  }
}

TEST(DeviceCheckpoint, IdsByNumaNodeOrInOneList) {
  const Scratch node;
  node.write("var/lib/kubelet/device-plugins/kubelet_internal_checkpoint",
             R"({"Data":{"BootID":"x","PodDeviceEntries":[
      {"PodUID":"u1","ResourceName":"x.io/gpu","DeviceIDs":{"-1":["d0"],"1":null}},
      {"PodUID":"u2","ResourceName":"x.io/gpu","DeviceIDs":["d0"]}]},"Checksum":1})");
  EXPECT_EQ(must(read_device_checkpoint(HostPaths::under(node.root()))).device_ledger,
            (DeviceLedger{{{"x.io/gpu", "d0"}, {"u1", "u2"}}}));
}

// Each of Arm's sizes, from sysfs to the ledger's name to the cgroup's file, on v2 and on v1.
TEST(HugePages, EverySizeUnderItsThreeNames) {
  for (const auto& [sysfs, token, resource] :
       {std::array<std::string, 3>{"64kB", "64KB", "hugepages-64Ki"},
        {"2048kB", "2MB", "hugepages-2Mi"},
        {"32768kB", "32MB", "hugepages-32Mi"},
        {"1048576kB", "1GB", "hugepages-1Gi"}}) {
    const NodeFiles node;
    node.write("sys/devices/system/node/node1/hugepages/hugepages-" + sysfs + "/nr_hugepages",
               "3\n");
    node.write("sys/devices/system/node/node1/hugepages/hugepages-" + sysfs + "/free_hugepages",
               "1\n");
    const HugePages pages =
        must(read_numa_memory(HostPaths::under(node.root()))).at(1).hugepages.at(resource);
    EXPECT_EQ("hugepages-" + format_bytes(pages.free), resource);

    node.write("v2/dpdk/app/hugetlb." + token + ".max", "max\n");
    node.write("v2/dpdk/hugetlb." + token + ".rsvd.max", "0\n");
    node.write("v1/hugetlb/dpdk/app/hugetlb." + token + ".limit_in_bytes", "9223372036852678656\n");
    node.write("v1/hugetlb/dpdk/hugetlb." + token + ".limit_in_bytes", "0\n");
    for (const bool v1 : {false, true}) {
      Scene scene = Scene().start("dpdk", "0-7");
      Container& app = scene.bind("dpdk").containers[0];
      app.limits[resource] = app.requests[resource] =
          Quantity::from_units(static_cast<std::int64_t>(pages.total));
      must(read_cgroup_details({.v1 = v1, .root = node.path(v1 ? "v1" : "v2")}, scene.pass(0s)));
      EXPECT_EQ(scene.one("hugepages_drift").resource, resource);
    }
  }
}

TEST(CgroupDetails, ReadAlikeOnV1AndV2AndLeaveOutThePageCache) {
  const Scratch node;
  node.write("v2/dpdk/app/cpu.max", "50000 100000\n");
  node.write("v2/dpdk/app/cpu.stat", "nr_periods 9\nnr_throttled 7\n");
  node.write("v2/dpdk/app/cpuset.mems.effective", "1\n");
  node.write("v2/dpdk/app/memory.numa_stat",
             fmt::format("anon N0=0 N1={}\nfile N0=99 N1=0\nanon_thp N0=5 N1=5\n",
                         2 * sysconf(_SC_PAGESIZE)));
  node.write("v1/cpu/dpdk/app/cpu.cfs_quota_us", "50000\n");
  node.write("v1/cpu/dpdk/app/cpu.cfs_period_us", "100000\n");
  node.write("v1/cpu/dpdk/app/cpu.stat", "nr_periods 9\nnr_throttled 7\n");
  node.write("v1/cpuset/dpdk/app/cpuset.effective_mems", "1\n");
  node.write("v1/memory/dpdk/app/memory.numa_stat",
             "file=9 N0=9 N1=0\nanon=1 N0=0 N1=1\nhierarchical_anon=2 N0=0 N1=2\n");
  for (const bool v1 : {false, true}) {
    Scene scene = Scene().manage_memory().pin("dpdk", "2").grant("dpdk", "0", kMi);
    must(read_cgroup_details({.v1 = v1, .root = node.path(v1 ? "v1" : "v2")}, scene.pass(0s)));
    const ContainerDetails& details = scene.details("dpdk");
    EXPECT_EQ(details.quota->str(), "500m");
    EXPECT_EQ(details.throttled_periods, 7U);
    EXPECT_EQ(details.mems, CpuSet{1});
    EXPECT_EQ(details.anonymous, (std::map<int, Bytes>{{0, 0}, {1, 2 * sysconf(_SC_PAGESIZE)}}));
  }
}

TEST(DyingCgroups, FromCgroupStatOrFromWhatV1CountsAndDoesNotShow) {
  const Scratch node;
  node.write("cgroup.stat", "nr_descendants 40\nnr_dying_descendants 12\n");
  node.write("proc/cgroups", "#subsys_name hierarchy num_cgroups enabled\nmemory 4 10 1\n");
  node.make_folder("memory/a/b");
  EXPECT_EQ(count_dying_cgroups({.root = node.root()}, HostPaths::under(node.root())), 12U);
  EXPECT_EQ(count_dying_cgroups({.v1 = true, .root = node.root()}, HostPaths::under(node.root())),
            7U);
}

TEST(Capacity, CountsWhatIsFreeAssignedAndLeaked) {
  Scene scene = Scene()
                    .manage_memory()
                    .pin("live", "4")
                    .grant("live", "1", 32 * kMi)
                    .assign("dead", "2")
                    .grant("dead", "1", 1000 * kMi);
  auto nodes = numa_capacity(scene.pass(0s));
  EXPECT_EQ(std::tuple(nodes[0].free_cores, nodes[0].leaked_cores, nodes[1].free_cores,
                       nodes[1].assigned_cores),
            std::tuple(0, 1, 1, 1));
  EXPECT_EQ(nodes[0].memory["memory"].system, 100 * kMi);
  const MemoryCapacity memory = nodes[1].memory["memory"];
  EXPECT_EQ(std::tuple(memory.free, memory.assigned, memory.leaked, memory.fits),
            std::tuple(3000 * kMi, 32 * kMi, 1000 * kMi, 4000 * kMi));
  EXPECT_EQ(nodes[1].fitting_cpus, 3);
  scene.configure("cpuManagerPolicyOptions", "full-pcpus-only=true");
  EXPECT_EQ(numa_capacity(scene)[1].fitting_cpus, 2);
}

TEST(Capacity, NothingFitsANodeThatIsInAGroup) {
  Scene scene = Scene().manage_memory().start("big", "0-7").grant("big", "0-1", kMi);
  EXPECT_EQ(numa_capacity(scene.pass(0s))[1].fitting_cpus, 0);
  EXPECT_EQ(numa_capacity(scene)[1].memory["memory"].fits, 0U);
}

TEST(PodResources, NodeZeroIsAnEmptyMessageAndACutListIsAnError) {
  const std::string message = read_text(CPUWARDEN_SOURCE "/tests/fuzz/seeds/devices/two-nodes");
  EXPECT_EQ(must(parse_allocatable_devices(message)),
            (DeviceNodes{{{"lab.test/nic", "device-0"}, cpus("0")},
                         {{"lab.test/nic", "device-1"}, cpus("1")}}));
  EXPECT_FALSE(parse_allocatable_devices(message.substr(0, 20)));
}

}  // namespace
}  // namespace cpuwarden::test
