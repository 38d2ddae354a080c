// How the agent's cost grows with pods and with CPUs. See docs/performance.md.
#include <thread>

#include "agent/base/text.h"
#include "agent/cli/options.h"
#include "tests/bench/busy_node.h"
#include "tests/bench/scraped.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

constexpr int kRounds = 2;
constexpr int kMoreScrapes = 7;
constexpr Duration kPause = 500ms;  // so that no scrape gets the answer to the last one
constexpr int kPodFactor = 10;
constexpr int kFewCpus = 64;
constexpr int kCpuFactor = 8;
constexpr int kInterruptLines = 200;
const Arguments kEveryAuditFull = {"--grace", "0"};

// Half of its CPUs are pinned, four to a pod.
class MadeUpMachine : public NodeFiles {
 public:
  MadeUpMachine(int cpu_count, const BusyNode& node) : NodeFiles(cpu_count) {
    for (int first = cpu_count / 2, pod = 1; first < cpu_count; first += 4) {
      assign(BusyNode::pod(pod++), {first, first + 1, first + 2, first + 3});
    }
    write_interrupts(cpu_count);
    // The real cpusets can't hold made-up CPUs.
    flags_ = node.stage_on(*this) + kEveryAuditFull + Arguments{"--checks.disable", "cpuset_drift"};
  }

  // In a mount namespace of its own, where libbpf too counts the made-up CPUs.
  [[nodiscard]] Agent start_agent() const {
    const std::string possible = "sys/devices/system/cpu/possible";
    return Agent(flags_,
                 {"unshare", "--mount", "sh", "-c",
                  fmt::format(R"(mount --bind "$0" /{} && exec "$@")", possible), path(possible)});
  }

 private:
  void write_interrupts(int cpu_count) const {
    std::string table;
    std::string counts;
    std::string times;
    for (int cpu = 0; cpu < cpu_count; ++cpu) {
      table += fmt::format("{:>11}", fmt::format("CPU{}", cpu));
      counts += fmt::format("{:>11}", 0);
      times += fmt::format("cpu{} 1 1 1 1 1 1 1 1 0 0\n", cpu);
    }
    for (int line = 0; line < kInterruptLines; ++line) {
      table += fmt::format("\n{:>4}:{} PCI-MSIX edge queue-{}", line, counts, line);
    }
    write("proc/interrupts", table + "\n");
    write("proc/stat", times);
  }

  Arguments flags_;
};

struct Size {
  Scraped costs;
  double memory = 0;  // RSS and maps; a mapped page of a map counts twice
};

Size finish(std::string_view name, Scraped costs, const BusyNode& node, const Agent& agent) {
  // With only two, one scrape that had to wait for the CPU would decide the median.
  for (int scrape = 0; scrape < kMoreScrapes; ++scrape) {
    std::this_thread::sleep_for(kPause);
    costs.scrape_ms.add(milliseconds_for([&] { std::ignore = http_get(costs.url); }));
  }
  node.confirm_watched_by(agent);
  print_costs(name, costs);
  return {costs, costs.rss_mb.median() + costs.map_megabytes()};
}

void compare(std::string_view what, int factor, const Size& small, const Size& large) {
  const auto verdict = [&](std::string_view figure, double before, double after) {
    print_verdict(fmt::format("{} times the {}: {}", factor, what, figure), "x",
                  {after / before, factor});
  };
  verdict("CPU", small.costs.cpu_ms.mean(), large.costs.cpu_ms.mean());
  verdict("memory", small.memory, large.memory);
  verdict("scrape time", small.costs.scrape_ms.median(), large.costs.scrape_ms.median());
  verdict("series", static_cast<double>(small.costs.series),
          static_cast<double>(large.costs.series));
}

// Both machines have the same pods, so they are measured at once.
void measure_cpus() {
  const BusyNode node(kFullNode);
  const MadeUpMachine small(kFewCpus, node);
  const MadeUpMachine large(kCpuFactor * kFewCpus, node);
  const Agent on_small = small.start_agent();
  const Agent on_large = large.start_agent();
  Scraped few(on_small);
  Scraped many(on_large);
  std::this_thread::sleep_for(kTimeToSettle);
  scrape_in_turn({&few, &many}, kRounds);

  const Size before = finish(fmt::format("{} CPUs", kFewCpus), few, node, on_small);
  compare("CPUs", kCpuFactor, before,
          finish(fmt::format("{} CPUs", kCpuFactor * kFewCpus), many, node, on_large));
  print_verdict("BPF maps at 512 CPUs", " MB", {many.map_megabytes(), 64, 32});
}

Size measure_pods(int pods) {
  const BusyNode node(pods);
  const Agent agent(
      node.flags() + kEveryAuditFull +
      Arguments{"--bpf.slots", std::to_string(std::max(Options{}.bpf_slots, 4U * pods))});
  Scraped costs(agent);
  std::this_thread::sleep_for(kTimeToSettle);
  scrape_in_turn({&costs}, kRounds);
  return finish(fmt::format("{} pods", pods), costs, node, agent);
}

void measure() {
  fmt::print("Growth; CPU time in {}, {} scrapes each\n", format_duration(kScrapeInterval),
             kRounds);
  measure_cpus();
  const Size full_node = measure_pods(kFullNode);
  compare("pods", kPodFactor, full_node, measure_pods(kPodFactor * kFullNode));
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
