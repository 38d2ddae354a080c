#include <algorithm>
#include <thread>

#include "agent/base/text.h"
#include "agent/history/search.h"
#include "tests/e2e/node.h"

namespace cpuwarden::test {
namespace {

std::uint64_t interrupts_of(int irq, int cpu) {
  return std::stoull(
      guest(fmt::format(R"(awk '$1 == "{}:" {{ print ${} }}' /proc/interrupts)", irq, cpu + 2)));
}

void confine_host_tasks(const std::string& cpu_list) {
  guest(
      fmt::format("for unit in system.slice user.slice; do systemctl set-property --runtime $unit "
                  "AllowedCPUs={}; done",
                  cpu_list));
}

// The guest is emulated, so this holds counts and names against the kernel's, and no lengths.
TEST_F(Node, ADevicesInterruptsOnAPinnedCpuAreNamedAndCounted) {
  const int cpu = *start("dpdk", 1).begin();
  kubectl({"annotate", "pod", "dpdk", "cpuwarden.dev/max-stall=1us"});
  run_a_poller_in("dpdk");
  const NodeAgent agent("--grace 0 --stalls.threshold 1us");
  const int irq = random_device_irq();
  const std::string affinity = fmt::format("/proc/irq/{}/smp_affinity_list", irq);
  const std::string usual = guest("cat " + affinity);
  guest(fmt::format("echo {} >{}", cpu, affinity));
  ASSERT_TRUE(eventually([&] { return agent.metric("cpu_stall_seconds_total") > 0; }, kMaxWait))
      << agent.log();

  // Interrupts that fall into one stall count once, and a host task's turn may span several.
  confine_host_tasks((cpus("0-7") - CpuSet{cpu}).str());
  // The history keeps a minute's largest culprits. So the device must outweigh the guest's usual
  // softirqs, and no small part of its time may fall into another minute.
  guest("sleep $((66 - $(date +%-S)))");
  const std::uint64_t before = interrupts_of(irq, cpu);
  // It interrupts once for 64 bytes. Reading them one by one keeps its interrupts apart.
  guest("taskset -c 0 dd if=/dev/hwrng of=/dev/null bs=1 count=384K status=none");
  const std::uint64_t fired = interrupts_of(irq, cpu) - before;
  confine_host_tasks("0-7");
  std::this_thread::sleep_for(5s);
  const Document answer =
      must(Document::parse(agent.get("/api/v1/stalls?namespace=default&pod=dpdk").body));
  const std::vector<CulpritTime> culprits =
      from_history<FoundStalls>(answer.root()).pods.at(0).culprits;
  const auto device =
      std::ranges::find(culprits, irq, [](const CulpritTime& time) { return time.culprit.irq; });
  ASSERT_NE(device, culprits.end()) << answer["pods"].dump();
  EXPECT_TRUE(device->culprit.name.starts_with("virtio")) << device->culprit.name;
  ASSERT_GE(fired, 1000U);
  EXPECT_GE(device->stalls, fired * 9 / 10);
  EXPECT_LE(device->stalls, interrupts_of(irq, cpu));

  EXPECT_TRUE(eventually([&] { return agent.metric("findings", {"pod_stalled", "critical"}) == 1; },
                         kMaxWait));
  EXPECT_TRUE(has_event("Stalled"));
  EXPECT_TRUE(mentions(guest_cpuwarden("isolation --stalls.budget 1ms").out, device->culprit.name));
  guest(fmt::format("echo {} >{}", usual, affinity));
}

// Two files that are read in turn fill the memory, and dropping one leaves it free but in pieces. A
// host process then holds the last whole huge pages. Only a guest's settings may be changed.
TEST_F(Node, CompactionInAPinnedPodIsItsOwnStall) {
  start("dpdk", 1);
  const NodeAgent agent("--grace 0");
  ASSERT_TRUE(
      eventually([&] { return agent.metric("cpu_stall_seconds_total").has_value(); }, kMaxWait));
  const std::string compactions = guest(fmt::format(R"(
cd /sys/kernel/mm/transparent_hugepage && echo always >enabled && echo always >defrag
sysctl -q vm.compaction_proactiveness=0 vm.drop_caches=1
truncate -s $(awk '/Node 0 MemFree/ {{ print int($4 / 2) "K" }}' /sys/devices/system/node/node0/meminfo) /var/tmp/holes1 /var/tmp/holes2
taskset -c 0 cmp /var/tmp/holes[12]; rm /var/tmp/holes1
count() {{ awk '/compact_stall/ {{ print $2 }}' /proc/vmstat; }}
taskset -c 0 dd if=/dev/zero bs=256M count=1 status=none | {{
  head -c 1 >/dev/null; before=$(count)
  sh -c 'echo $$ >$(dirname {})/cgroup.procs; for i in 1 2 3 4; do dd if=/dev/zero of=/dev/null bs=32M count=1 status=none; done'
  echo $(($(count) - before)); }}
echo madvise >defrag; sysctl -q vm.compaction_proactiveness=20; rm /var/tmp/holes2)",
                                                    cgroup_file("dpdk", "app", "cpuset.cpus")));
  ASSERT_GT(std::stoi(compactions), 0);
  EXPECT_TRUE(eventually([&] {
    return agent.get("/api/v1/stalls?pod=dpdk")
        .body.contains(R"("cause":"memory","culprit":"compaction")");
  })) << agent.get("/api/v1/stalls?pod=dpdk&limit=3").body;
}

}  // namespace
}  // namespace cpuwarden::test
