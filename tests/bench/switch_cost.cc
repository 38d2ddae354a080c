// BPF time for each context switch, cpuwarden beside runqlat. See docs/performance.md.
#include <bpf/bpf.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <list>
#include <span>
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

constexpr int kRounds = 11;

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

// Each pod waits for a byte, touches `bytes` of its memory, and passes the byte on to the next.
class Relay {
 public:
  Relay(std::span<const std::string> containers, std::size_t balls, std::size_t bytes)
      : pipes_(containers.size()) {
    for (std::array<UniqueFd, 2>& ends : pipes_) {
      std::array<int, 2> fds{};
      if (pipe(fds.data()) != 0) {
        throw std::runtime_error("cannot make pipes");
      }
      ends = {UniqueFd(fds[0]), UniqueFd(fds[1])};
    }
    for (std::size_t i = 0; i < containers.size(); ++i) {
      workers_.emplace_back(containers[i], kPinnedCpu, "relay", [&] {
        std::string memory(bytes, 0);
        const int next = pipes_[(i + 1) % pipes_.size()][1].get();
        for (char ball = 0;
             read(pipes_[i][0].get(), &ball, 1) == 1 && write(next, &ball, 1) == 1;) {
          std::memset(memory.data(), ++ball, bytes);
        }
      });
    }
    for (std::size_t ball = 0; ball < balls; ++ball) {
      must(write_all(pipes_[ball * pipes_.size() / balls][1], "the pipe", "o"));
    }
  }

 private:
  std::vector<std::array<UniqueFd, 2>> pipes_;
  std::list<Worker> workers_;
};

void time_switches(pid_t tracer, SwitchCost& cost) {
  std::this_thread::sleep_for(100ms);
  const std::uint64_t switches = context_switches();
  const std::uint64_t spent = bpf_nanoseconds(tracer);
  const std::uint64_t runs = bpf_runs(tracer);
  std::this_thread::sleep_for(300ms);
  const auto switched = static_cast<double>(context_switches() - switches);
  cost.nanoseconds.add(static_cast<double>(bpf_nanoseconds(tracer) - spent) / switched);
  cost.runs.add(static_cast<double>(bpf_runs(tracer) - runs) / switched);
}

struct Load {
  const char* name;
  std::size_t pods;
  std::size_t balls;
  std::size_t bytes;
  Figure limits;
};

void measure_load(const Load& load) {
  const UniqueFd statistics(bpf_enable_stats(BPF_STATS_RUN_TIME));
  LiveNode node;
  std::vector<std::string> containers;
  containers.reserve(kFullNode);
  for (int i = 0; i < kFullNode; ++i) {
    containers.push_back(node.add_container(fmt::format("pod-{}", i)));
  }
  const Arguments flags = node.flags() + Arguments{"--grace", "0"};
  move_to_cpu(0);
  const Relay relay(std::span<const std::string>(containers).first(load.pods), load.balls,
                    load.bytes);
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
      time_switches(runqlat.pid(), theirs);
    }
    {
      const auto program = attach_programs<empty_bpf>();
      time_switches(getpid(), empty);
    }
    node.release("pod-0");
    time_switches(Agent(flags).pid(), shared);
    node.assign("pod-0", {kPinnedCpu});
    time_switches(Agent(flags).pid(), exclusive);
  }

  fmt::print("BPF time for each context switch; {}; {} alternating rounds\n", load.name, kRounds);
  print_row("an empty program", empty.nanoseconds.describe_mean("ns", 0));
  print_row("runqlat", theirs.nanoseconds.describe_mean("ns", 0));
  for (const auto& [cpu, ours] : {std::pair{"shared", &shared}, {"exclusive", &exclusive}}) {
    print_row(fmt::format("cpuwarden, {} CPU", cpu), ours->nanoseconds.describe_mean("ns", 0));
    print_verdict(
        "of runqlat", "x",
        {ours->nanoseconds.mean() / theirs.nanoseconds.mean(), load.limits.must, load.limits.goal});
    print_verdict("less an empty program for each run", "x",
                  {ours->beyond(empty) / theirs.beyond(empty)});
  }
}

void measure() {
  measure_load({"two pods", 2, 1, 0, {.must = 0.35, .goal = 0.2}});
  measure_load(
      {"110 busy pods with cold caches", kFullNode, 4, kMebibyte / 2, {.must = 0.6, .goal = 0.3}});
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
