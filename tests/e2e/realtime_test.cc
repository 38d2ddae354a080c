// Only for the matrix's row with PREEMPT_RT, nohz_full, TuneD and irqbalance.
#include <algorithm>

#include "agent/base/text.h"
#include "agent/history/search.h"
#include "tests/e2e/node.h"

namespace cpuwarden::test {
namespace {

constexpr std::uint64_t kReads = 200;

class Realtime : public Node {
 protected:
  // Each read makes the random number device interrupt once.
  static std::string reads() {
    return fmt::format(
        "for i in $(seq {}); do taskset -c 0 dd if=/dev/hwrng of=/dev/null bs=64 count=1 "
        "status=none; done",
        kReads);
  }

  // The times that the interrupt's thread took the CPU from osnoise's own poller during the reads.
  // rtla's table adds up all threads, so the count is of the events behind it.
  static std::uint64_t thread_noise_by_rtla(int cpu, int irq) {
    const std::string output = guest(fmt::format(
        "cd /sys/kernel/tracing; echo >trace; echo 1 >events/osnoise/thread_noise/enable; "
        "taskset -c 0 rtla osnoise top -q -c {} & sleep 5; {}; sleep 3; kill -INT $!; wait; "
        "echo 0 >events/osnoise/thread_noise/enable; grep 'thread_noise: *irq/{}-' trace | wc -l",
        cpu, reads(), irq));
    fmt::print("{}\n", output);
    return std::stoull(std::string(words(output).back()));
  }
};

TEST_F(Realtime, ATunedNodeHasNoGapAndItsTunersAreLeftAlone) {
  ASSERT_EQ(guest("cat /sys/kernel/realtime /sys/devices/system/cpu/nohz_full"), "1\n1-7");
  ASSERT_EQ(guest("systemctl is-active tuned irqbalance"), "active\nactive");
  NodeAgent agent("--correct tuning");
  start("dpdk", 2);
  const Finished isolation = guest_cpuwarden("isolation");
  EXPECT_EQ(isolation.status, 0) << isolation.out << isolation.err;

  const std::string workqueues = "/sys/devices/virtual/workqueue/cpumask";
  const std::string tuned = guest("cat " + workqueues);
  guest("echo ff >" + workqueues);
  const Json gap = agent.await_finding("isolation_gap", R"("resource":"workqueue")");
  EXPECT_EQ(gap["severity"].text(), "warning");
  const Finished fixed = guest_cpuwarden("fix " + gap["id"].text());
  EXPECT_EQ(fixed.status, 1);
  EXPECT_TRUE(mentions(fixed.out, "TuneD runs here"));
  EXPECT_EQ(guest("cat " + workqueues), "ff");
  guest(fmt::format("echo {} >{}", tuned, workqueues));
}

TEST_F(Realtime, TheRecorderCountsAnInterruptsThreadAsOsnoiseDoes) {
  const int cpu = *start("dpdk", 1).begin();
  const int irq = random_device_irq();
  guest(
      fmt::format("systemctl stop irqbalance; echo {} >/proc/irq/{}/smp_affinity_list", cpu, irq));
  const std::uint64_t by_rtla = thread_noise_by_rtla(cpu, irq);

  // This kubelet gives a pinned pod a quota, which keeps the tick going. osnoise's poller has none.
  guest(fmt::format("cd $(dirname {}); echo max | tee cpu.max ../cpu.max", quota_file("dpdk")));
  run_a_poller_in("dpdk");
  const NodeAgent agent("--grace 0");
  ASSERT_TRUE(
      eventually([&] { return agent.metric("cpu_stall_seconds_total").has_value(); }, kMaxWait));
  // The history keeps a minute's largest culprits, so the reads must not straddle two.
  guest("sleep $((66 - $(date +%-S))); " + reads());
  const Document answer = must(Document::parse(agent.get("/api/v1/stalls?since=10s").body));
  std::uint64_t by_the_devices_thread = 0;
  const auto found = from_history<FoundStalls>(answer.root());
  for (const CulpritTime& time : found.pods.at(0).culprits) {
    by_the_devices_thread +=
        time.culprit.name.starts_with(fmt::format("irq/{}-", irq)) ? time.stalls : 0;
  }
  fmt::print("{} preemptions by rtla, and {} by the recorder\n", by_rtla, by_the_devices_thread);
  EXPECT_GE(by_rtla, kReads / 2) << "interrupts that come close together share a turn";
  EXPECT_NEAR(by_the_devices_thread, by_rtla, by_rtla / 10.0) << answer["pods"].dump();
  guest(fmt::format("echo 0 >/proc/irq/{}/smp_affinity_list; systemctl start irqbalance", irq));
}

}  // namespace
}  // namespace cpuwarden::test
