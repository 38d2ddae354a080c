// The time from a pod's cgroup being removed to its CPU's EPP being restored. See
// docs/performance.md.
#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "agent/io/file.h"
#include "tests/bench/busy_node.h"
#include "tests/bench/figures.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/loopback.h"
#include "tests/support/must.h"
#include "tests/support/scrapers.h"

namespace cpuwarden::test {
namespace {

constexpr int kRounds = 600;  // so that a p99 does not rest on two samples
constexpr int kTurns = 5;
constexpr int kScrapers = 200;
constexpr int kStalledClients = 50;
constexpr Duration kPause = 30ms;

// Sleeps until the agent has written, so that waiting takes no CPU from it.
class EppWatch {
 public:
  explicit EppWatch(const NodeFiles& node) : node_(node), inotify_(inotify_init1(IN_CLOEXEC)) {
    inotify_add_watch(inotify_.get(), node.path(NodeFiles::cpufreq(kPinnedCpu)).c_str(),
                      IN_CLOSE_WRITE);
  }

  void await(const std::string& value) const {
    std::array<char, 4096> events{};
    for (pollfd wait{.fd = inotify_.get(), .events = POLLIN}; node_.epp(kPinnedCpu) != value;) {
      if (poll(&wait, 1, 20'000) != 1 || read(wait.fd, events.data(), events.size()) < 0) {
        throw std::runtime_error("EPP did not become " + value);
      }
    }
  }

 private:
  const NodeFiles& node_;
  UniqueFd inotify_;
};

// What the journal has to wait for, with no agent in the way.
void append_and_sync(const UniqueFd& file) {
  must(write_all(file, "the disk", std::string(120, '.')));
  fdatasync(file.get());
}

// An agent on a node of its own, with its journal on disk.
class Restorer {
 public:
  // Without specs the cgroup alone tells that a pod has gone, and no API delay is measured.
  Restorer(int pods, const Scratch& disk)
      : node_(pods, nullptr),
        agent_(node_.LiveNode::flags() + kCorrecting +
               Arguments{"--path.state", disk.path(std::to_string(pods)), "--bpf.slots",
                         std::to_string(1024 + (4 * pods))}) {}

  [[nodiscard]] const Agent& agent() const { return agent_; }

  void time_restores(int rounds, Samples& restores) {
    for (int round = 0; round < rounds; ++round) {
      const std::string pod = fmt::format("pinned-{}", pods_++);
      node_.assign(pod, {kPinnedCpu});
      const std::string container = node_.add_container(pod);
      epp_.await("performance");
      std::this_thread::sleep_for(kPause);
      node_.remove_cgroup(container);
      std::this_thread::sleep_for(kPause);
      restores.add(milliseconds_for([&, folder = node_.pod_folder(pod)] {
        rmdir(folder.c_str());
        epp_.await("balance_power");
      }));
      std::this_thread::sleep_for(kPause);
    }
  }

 private:
  BusyNode node_;
  Agent agent_;
  EppWatch epp_{node_};
  int pods_ = 0;
};

void print_restores(std::string_view what, const Samples& samples) {
  print_row(what, fmt::format("{}; p99 {:.2f}", samples.describe("ms", 2), samples.percentile(99)));
}

void measure() {
  stage_in("/var/tmp");
  const Scratch disk;
  const UniqueFd bare_journal = must(open_file(disk.write("bare", ""), O_WRONLY | O_APPEND));
  stage_in("/dev/shm");

  Samples syncs;
  Samples alone;
  Samples scraped;
  Samples audited;
  std::optional<Restorer> restorer(std::in_place, kFullNode, disk);
  for (int turn = 0; turn < kTurns; ++turn) {
    for (int round = 0; round < kRounds / kTurns; ++round) {
      syncs.add(milliseconds_for([&] { append_and_sync(bare_journal); }));
      std::this_thread::sleep_for(kPause);
    }
    restorer->time_restores(kRounds / kTurns, alone);
    std::vector<UniqueFd> stalled(kStalledClients);
    for (UniqueFd& client : stalled) {
      send_text(client = connect_to_loopback(restorer->agent().port()),
                "GET /metrics HTTP/1.1\r\n\r\n");
    }
    const Scrapers scrapers(restorer->agent(), kScrapers);
    restorer->time_restores(kRounds / kTurns, scraped);
  }
  // Each change of the checkpoint starts an audit, so one runs every second.
  restorer.emplace(10 * kFullNode, disk).time_restores(kRounds, audited);

  fmt::print("Pod cgroup removed to EPP restored; {} times each\n", kRounds);
  print_restores("one append and fdatasync alone", syncs);
  for (const auto& [what, restores] :
       {std::pair{fmt::format("{} pods", kFullNode), &alone},
        {fmt::format("with {} scrapers, {} stalled", kScrapers, kStalledClients), &scraped},
        {fmt::format("during audits of {} pods", 10 * kFullNode), &audited}}) {
    print_restores(what, *restores);
    print_verdict("its p99, of the append's", "x",
                  {restores->percentile(99) / syncs.percentile(99), 10, 3});
  }
}

}  // namespace
}  // namespace cpuwarden::test

int main() { return cpuwarden::test::run_benchmark(cpuwarden::test::measure); }
