// What the stall recorder costs and how much it explains. See docs/performance.md.
#include <bpf/bpf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <thread>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/history/search.h"
#include "agent/io/clock.h"
#include "agent/io/file.h"
#include "agent/sources/host/interrupts.h"
#include "clock_only.skel.h"
#include "tests/bench/attached.h"
#include "tests/bench/busy_node.h"
#include "tests/bench/figures.h"
#include "tests/support/gap_log.h"
#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

constexpr int kRounds = 7;
constexpr int kInterruptRounds = 21;
const Arguments kAtOnce = {"--grace", "0"};

struct ProgramTime {
  double nanoseconds = 0;
  double runs = 0;
};

// The kernel's statistics, over the programs whose names start like this.
ProgramTime time_of_programs(std::string_view prefix) {
  ProgramTime sum;
  for (__u32 id = 0; bpf_prog_get_next_id(id, &id) == 0;) {
    const UniqueFd program(bpf_prog_get_fd_by_id(id));
    bpf_prog_info info{};
    __u32 size = sizeof(info);
    if (bpf_obj_get_info_by_fd(program.get(), &info, &size) == 0 &&
        std::string_view(info.name).starts_with(prefix)) {
      sum.nanoseconds += static_cast<double>(info.run_time_ns);
      sum.runs += static_cast<double>(info.run_cnt);
    }
  }
  return sum;
}

// Each direct read ends in an interrupt from the disk.
void read_from_disk(const std::string& file, Duration time) {
  alignas(4096) static std::array<char, 4096> block;
  const UniqueFd fd = must(open_file(file, O_RDONLY | O_DIRECT));
  for (const Instant end = read_clocks().monotonic + time; read_clocks().monotonic < end;) {
    std::ignore = pread(fd.get(), block.data(), block.size(), 0);
  }
}

int cpu_of_the_disk(const std::string& file) {
  InterruptReader reader(HostPaths::under("/"));
  auto before = must(reader.read({0, 1}));
  read_from_disk(file, 200ms);
  auto after = must(reader.read({0, 1}));
  const auto rise = [&](int cpu) {
    return after[cpu].counts["device"] - before[cpu].counts["device"];
  };
  return rise(1) > rise(0) ? 1 : 0;
}

double nanoseconds_an_interrupt(std::string_view programs, const std::string& file) {
  if (!eventually(
          [&] {
            read_from_disk(file, 20ms);
            return time_of_programs(programs).runs > 0;
          },
          20s)) {
    throw std::runtime_error(
        fmt::format("no program named {} saw the disk's interrupts", programs));
  }
  const ProgramTime before = time_of_programs(programs);
  read_from_disk(file, 300ms);
  const ProgramTime after = time_of_programs(programs);
  return 2 * (after.nanoseconds - before.nanoseconds) /
         (after.runs - before.runs);  // an entry and an exit
}

void compare_with_hardirqs() {
  const UniqueFd statistics(bpf_enable_stats(BPF_STATS_RUN_TIME));
  stage_in("/var/tmp");
  const Scratch disk;
  stage_in("/dev/shm");
  const std::string file = disk.path("block");
  must(create_file(file, std::string(4096, '.')));
  LiveNode node;
  const int interrupted = cpu_of_the_disk(file);
  move_to_cpu(1 - interrupted);
  const Worker poller(node.add_container("dpdk"), interrupted, "poller", spin);
  Samples theirs;
  Samples least;
  std::array<Samples, 2> ours;  // with the disk's CPU shared, and exclusive
  for (int round = 0; round < kInterruptRounds; ++round) {
    {
      const Process hardirqs({"hardirqs"});
      theirs.add(nanoseconds_an_interrupt("irq_handler_", file));
    }
    {
      const auto programs = attach_programs<clock_only_bpf>();
      least.add(nanoseconds_an_interrupt("clock_only_", file));
    }
    for (const bool is_exclusive : {false, true}) {
      node.release("dpdk");
      node.assign("dpdk", {is_exclusive ? interrupted : 1 - interrupted});
      const Agent agent(node.flags() + kAtOnce);
      ours.at(is_exclusive ? 1 : 0).add(nanoseconds_an_interrupt("cw_irq_handler_", file));
    }
  }
  fmt::print("BPF time for each device interrupt; {} alternating rounds\n", kInterruptRounds);
  print_row("hardirqs", theirs.describe_mean("ns", 0));
  print_row("two programs that only read the clock",
            fmt::format("{}; {:.2f}x hardirqs", least.describe_mean("ns", 0),
                        least.mean() / theirs.mean()));
  print_row("cpuwarden, shared CPU", ours[0].describe_mean("ns", 0));
  print_row("cpuwarden, exclusive CPU", ours[1].describe_mean("ns", 0));
  print_verdict("exclusive CPU, of the clock reads", "x",
                {ours[1].mean() / least.mean(), 1.5, 1.2});
}

// A poller's gaps, in steps of 10 ns.
struct GapHistogram {
  std::array<std::uint64_t, 20'000> counts{};
  std::atomic<bool> is_done = false;

  void poll_for(Duration time) {
    Instant before = std::chrono::steady_clock::now();
    for (const Instant end = before + time; before < end;) {
      const Instant now = std::chrono::steady_clock::now();
      ++counts[std::min<std::size_t>((now - before).count() / 10, counts.size() - 1)];
      before = now;
    }
    is_done = true;
  }

  [[nodiscard]] double nanoseconds_at(double share) const {
    double left = share * static_cast<double>(
                              std::accumulate(counts.begin(), counts.end(), std::uint64_t{0}));
    const auto* found = std::ranges::find_if(
        counts, [&](std::uint64_t count) { return (left -= static_cast<double>(count)) <= 0; });
    return 10 * static_cast<double>(found - counts.begin() + 1);
  }
};

void compare_gaps() {
  LiveNode node;
  node.assign("dpdk", {kPinnedCpu});
  const std::string container = node.add_container("dpdk");
  move_to_cpu(0);
  std::array<Samples, 2> tails;  // without the agent, and with it
  std::array<Samples, 2> far_tails;
  for (int round = 0; round < 2 * kRounds; ++round) {
    const auto agent = round % 2 == 1 ? std::make_unique<Agent>(node.flags() + kAtOnce) : nullptr;
    const auto gaps = share_with_workers<GapHistogram>();
    const Worker poller(container, kPinnedCpu, "poller", [&] { gaps->poll_for(2s); });
    while (!gaps->is_done) {
      std::this_thread::sleep_for(500ms);
      std::ignore = agent ? agent->get("/api/v1/stalls") : Reply{};
    }
    tails.at(round % 2).add(gaps->nanoseconds_at(0.9999));
    far_tails.at(round % 2).add(gaps->nanoseconds_at(0.999999));
  }
  fmt::print("A poller's gaps; {} alternating rounds\n", kRounds);
  for (const int with : {0, 1}) {
    print_row(with == 1 ? "p99.99 with the agent" : "p99.99 without it",
              tails.at(with).describe("ns", 0));
    print_row(with == 1 ? "p99.9999 with the agent" : "p99.9999 without it",
              far_tails.at(with).describe("ns", 0));
  }
  print_verdict("p99.9999, median to median", "x",
                {far_tails[1].median() / far_tails[0].median(), 1.25, 1});
}

void explain_oslat() {
  constexpr int kLeastMicroseconds = 2;  // its own loop fills the first bucket
  LiveNode node;
  node.assign("dpdk", {kPinnedCpu});
  const std::string container = node.add_container("dpdk");
  const Agent agent(node.flags() + kAtOnce);
  const auto stolen = [] {
    return value_in(
        must(InterruptReader(HostPaths::under("/")).read({kPinnedCpu}))[kPinnedCpu].time, "steal");
  };
  const Duration stolen_before = stolen();
  const std::string file = node.path("oslat.json");
  output_of({"sh", "-c",
             R"(echo $$ >"$0/cgroup.procs" && exec oslat -q -C 0 -c 1 -D 20 -b 1024 --json "$1")",
             container, file});
  const Duration steal = stolen() - stolen_before;
  const Document report = must(Document::parse(read_text(file)));
  double gaps = 0;
  double seconds = 0;
  for (const auto& [microseconds, count] : report["thread"]["0"]["histogram"].members()) {
    if (const int length = std::stoi(std::string(microseconds)); length >= kLeastMicroseconds) {
      gaps += std::stod(count.text());
      seconds += std::stod(count.text()) * (length - 0.5) / 1e6;
    }
  }
  const double stalls = agent.metric("cpu_stalls_total").value_or(0);
  const double stalled = agent.metric("cpu_stall_seconds_total").value_or(0);
  fmt::print("Gaps over 1 us that oslat sees in 20 s, against the recorder's stalls\n");
  print_row("oslat", fmt::format("{:.0f} gaps, {:.1f} ms", gaps, 1e3 * seconds));
  print_row("explained", fmt::format("{:.0f}% of the gaps, {:.0f}% of their time",
                                     100 * stalls / gaps, 100 * stalled / seconds));
  print_row("shown as steal time",
            fmt::format("{:.0f}% of their time", 100 * to_seconds(steal) / seconds));
}

void measure() {
  compare_with_hardirqs();
  compare_gaps();
  explain_oslat();
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
