// BPF time for each context switch, cpuwarden beside runqlat. See docs/performance.md.
#include <bpf/bpf.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "empty.skel.h"
#include "tests/bench/attached.h"
#include "tests/bench/busy_node.h"
#include "tests/bench/figures.h"
#include "tests/bench/scraped.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

constexpr int kRounds = 21;

// The kernel's run-time statistics, over every program that the process holds.
std::uint64_t bpf_nanoseconds(pid_t pid) { return sum_over_fds(pid, "prog_type:", "run_time_ns:"); }

std::uint64_t bpf_runs(pid_t pid) { return sum_over_fds(pid, "prog_type:", "run_cnt:"); }

// For each context switch, one sample a round.
struct SwitchCost {
  Samples nanoseconds;
  Samples runs;

  [[nodiscard]] double beyond(const SwitchCost& empty) const {
    return nanoseconds.mean() - (runs.mean() * empty.nanoseconds.mean());
  }
};

std::uint64_t context_switches() {
  return number_after(read_text("/proc/stat"), "ctxt").value_or(0);
}

void time_switches(pid_t tracer, const std::string& ping, const std::string& pong,
                   SwitchCost& cost) {
  std::array<int, 2> there{};
  std::array<int, 2> back{};
  if (pipe(there.data()) != 0 || pipe(back.data()) != 0) {
    throw std::runtime_error("cannot make pipes");
  }
  const std::array owners{UniqueFd(there[0]), UniqueFd(there[1]), UniqueFd(back[0]),
                          UniqueFd(back[1])};
  const auto relay = [](int from, int to) {
    for (char ball = 0; read(from, &ball, 1) == 1 && write(to, &ball, 1) == 1;) {
    }
  };
  const Worker first(ping, kPinnedCpu, "ping", [&] { relay(back[0], there[1]); });
  const Worker second(pong, kPinnedCpu, "pong", [&] { relay(there[0], back[1]); });
  must(write_all(owners[1], "the pipe", "o"));
  std::this_thread::sleep_for(100ms);

  const std::uint64_t switches = context_switches();
  const std::uint64_t spent = bpf_nanoseconds(tracer);
  const std::uint64_t runs = bpf_runs(tracer);
  std::this_thread::sleep_for(300ms);
  const auto switched = static_cast<double>(context_switches() - switches);
  cost.nanoseconds.add(static_cast<double>(bpf_nanoseconds(tracer) - spent) / switched);
  cost.runs.add(static_cast<double>(bpf_runs(tracer) - runs) / switched);
}

void measure() {
  const UniqueFd statistics(bpf_enable_stats(BPF_STATS_RUN_TIME));
  LiveNode node;
  std::vector<std::string> containers;
  containers.reserve(kFullNode);
  for (int i = 0; i < kFullNode; ++i) {
    containers.push_back(node.add_container(fmt::format("pod-{}", i)));
  }
  const Arguments flags = node.flags() + Arguments{"--grace", "0"};
  const auto play = [&](pid_t tracer, SwitchCost& cost) {
    time_switches(tracer, containers[0], containers[1], cost);
  };

  SwitchCost empty;
  SwitchCost theirs;
  SwitchCost shared;
  SwitchCost exclusive;
  for (int round = 0; round < kRounds; ++round) {
    {
      const Process runqlat({"runqlat"});
      if (!statistics || !eventually([&] { return bpf_nanoseconds(runqlat.pid()) > 0; }, 20s)) {
        throw std::runtime_error("runqlat did not start: " + runqlat.err());
      }
      play(runqlat.pid(), theirs);
    }
    {
      const auto program = attach_programs<empty_bpf>();
      play(getpid(), empty);
    }
    node.release("pod-0");
    play(Agent(flags).pid(), shared);
    node.assign("pod-0", {kPinnedCpu});
    play(Agent(flags).pid(), exclusive);
  }

  fmt::print("BPF time for each context switch; {} pods, {} alternating rounds\n", kFullNode,
             kRounds);
  print_row("an empty program", empty.nanoseconds.describe_mean("ns", 0));
  print_row("runqlat", theirs.nanoseconds.describe_mean("ns", 0));
  for (const auto& [cpu, ours] : {std::pair{"shared", &shared}, {"exclusive", &exclusive}}) {
    print_row(fmt::format("cpuwarden, {} CPU", cpu), ours->nanoseconds.describe_mean("ns", 0));
    print_verdict("of runqlat", "x",
                  {ours->nanoseconds.mean() / theirs.nanoseconds.mean(), 0.25, 0.15});
    print_verdict("less an empty program for each run", "x",
                  {.value = ours->beyond(empty) / theirs.beyond(empty), .goal = 0.1});
  }
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
