// What the agent and node_exporter do to an exclusive CPU. See docs/performance.md.
#include <sys/stat.h>

#include <memory>
#include <thread>

#include "agent/base/text.h"
#include "disturbance.skel.h"
#include "tests/bench/busy_node.h"
#include "tests/bench/scraped.h"

namespace cpuwarden::test {
namespace {

constexpr int kRounds = 30;
constexpr Duration kInterval = 1s;

using Probe = std::unique_ptr<disturbance_bpf, void (*)(disturbance_bpf*)>;

Probe watch(pid_t first, pid_t second) {
  Probe probe(disturbance_bpf::open(), disturbance_bpf::destroy);
  struct stat pid_namespace{};
  if (probe && stat("/proc/self/ns/pid", &pid_namespace) == 0) {
    probe->rodata->quiet_cpu = kPinnedCpu;
    probe->rodata->pid_namespace_device = pid_namespace.st_dev;
    probe->rodata->pid_namespace_inode = pid_namespace.st_ino;
    probe->rodata->suspects[0] = first;
    probe->rodata->suspects[1] = second;
    if (disturbance_bpf::load(probe.get()) == 0 && disturbance_bpf::attach(probe.get()) == 0) {
      return probe;
    }
  }
  throw std::runtime_error("cannot trace interrupts; that needs Linux 6.4");
}

void measure() {
  const BusyNode node(kFullNode, spin);
  const Agent agent(node.flags());
  const NodeExporter exporter;
  move_to_cpu(0);  // only now, or both would inherit it
  std::this_thread::sleep_for(kTimeToSettle);

  const Probe probe = watch(agent.pid(), exporter.pid());
  Scraped ours(agent);
  Scraped theirs(exporter);
  scrape_in_turn({&ours, &theirs}, kRounds, kInterval);
  const auto counts = *probe->bss;
  node.confirm_watched_by(agent);

  fmt::print("An exclusive CPU with a poller on it; {} pods, scraped each second for {}\n",
             kFullNode, format_duration(kRounds * kInterval));
  print_row("node_exporter", fmt::format("{} slices run there, {} interrupts sent there",
                                         counts.slices[1], counts.interrupts[1]));
  print_verdict("slices run there", "", {static_cast<double>(counts.slices[0]), 0, 0});
  print_verdict("interrupts sent there", "", {static_cast<double>(counts.interrupts[0]), 0, 0});
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
