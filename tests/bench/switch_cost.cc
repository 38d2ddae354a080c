// BPF time for each context switch, cpuwarden beside runqlat. See docs/performance.md.
#include <bpf/bpf.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "tests/bench/busy_node.h"
#include "tests/bench/figures.h"
#include "tests/bench/scraped.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

constexpr int kRounds = 21;

// The kernel's run-time statistics, over every program that the process holds.
std::uint64_t bpf_nanoseconds(pid_t pid) { return sum_over_fds(pid, "prog_type:", "run_time_ns:"); }

std::uint64_t context_switches() {
  return number_after(read_text("/proc/stat"), "ctxt").value_or(0);
}

double nanoseconds_a_switch(pid_t tracer, const std::string& ping, const std::string& pong) {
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
  std::this_thread::sleep_for(300ms);
  return static_cast<double>(bpf_nanoseconds(tracer) - spent) /
         static_cast<double>(context_switches() - switches);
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
  const auto play = [&](const Process& tracer) {
    return nanoseconds_a_switch(tracer.pid(), containers[0], containers[1]);
  };

  Samples theirs;
  Samples shared;
  Samples exclusive;
  for (int round = 0; round < kRounds; ++round) {
    {
      const Process runqlat({"runqlat"});
      if (!statistics || !eventually([&] { return bpf_nanoseconds(runqlat.pid()) > 0; }, 20s)) {
        throw std::runtime_error("runqlat did not start: " + runqlat.err());
      }
      theirs.add(play(runqlat));
    }
    node.release("pod-0");
    shared.add(play(Agent(flags)));
    node.assign("pod-0", {kPinnedCpu});
    exclusive.add(play(Agent(flags)));
  }

  fmt::print("BPF time for each context switch; {} pods, {} alternating rounds\n", kFullNode,
             kRounds);
  print_row("runqlat", theirs.describe_mean("ns", 0));
  print_row("cpuwarden, shared CPU", shared.describe_mean("ns", 0));
  print_row("cpuwarden, exclusive CPU", exclusive.describe_mean("ns", 0));
  print_verdict("shared CPU, of runqlat", "x", {shared.mean() / theirs.mean(), 0.25, 0.15});
  print_verdict("exclusive CPU, of runqlat", "x", {exclusive.mean() / theirs.mean(), 0.25, 0.15});
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
