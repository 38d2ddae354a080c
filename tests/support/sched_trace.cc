#include "tests/support/sched_trace.h"

#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "tests/support/scratch.h"

namespace cpuwarden::test {
namespace {

struct Stay {
  double start = 0;
  double end = 0;
  std::string name;
};

struct Waiter {
  std::string name;
  int cpu = 0;
  double since = 0;
  bool is_due = false;  // no switch has come since its wake-up asked for a preemption
};

struct EndedWait : Waiter {
  double until = 0;
};

// The word after `key`. A task's name may have spaces, but those under test have none.
std::string word_after(const std::string& line, const std::string& key) {
  const std::size_t start = line.find(key) + key.size();
  return line.substr(start, line.find(' ', start) - start);
}

class Replayer {
 public:
  void take(const std::string& line) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with('#') || colon == std::string::npos) {
      return;
    }
    const int cpu = std::stoi(line.substr(line.find(" [") + 2));
    const double now = std::stod(line.substr(line.rfind(' ', colon)));
    if (line.contains(" sched_switch: ")) {
      take_switch(line, cpu, now);
    } else if (line.contains(" sched_wakeup")) {
      const int pid = std::stoi(word_after(line, " pid="));
      const int target = std::stoi(word_after(line, "target_cpu="));
      if (running_[target] != pid) {
        // The second flag after the CPU's number is set while a preemption is due there.
        const bool is_due = target == cpu && line[line.find("] ") + 3] != '.';
        waiters_.try_emplace(pid, Waiter{word_after(line, "comm="), target, now, is_due});
      }
    } else if (line.contains(" sched_migrate_task: ")) {
      const int pid = std::stoi(word_after(line, " pid="));
      if (const auto waiter = waiters_.find(pid); waiter != waiters_.end()) {
        waits_.push_back({waiter->second, now});
        waiter->second = {waiter->second.name, std::stoi(word_after(line, "dest_cpu=")), now};
      }
    } else if (line.contains("function=sched_cfs_period_timer")) {
      refills_.push_back(now);
    }
  }

  TraceReplay finish(const std::string& limited) {
    std::map<int, std::vector<Stay>> throttles;
    for (const auto& [cpu, stays] : stays_) {
      throttles[cpu] = throttles_among(stays, limited);
    }
    for (const EndedWait& wait : waits_) {
      std::map<std::string, double>& culprits = replay_.exact[wait.name];
      double from = wait.since;
      for (const Stay& throttle :
           wait.name.starts_with(limited) ? throttles[wait.cpu] : std::vector<Stay>()) {
        const double start = std::clamp(throttle.start, from, wait.until);
        const double end = std::clamp(throttle.end, from, wait.until);
        lay_over(stays_[wait.cpu], from, start, culprits);
        culprits[kByLimit] += end - start;
        from = end;
      }
      lay_over(stays_[wait.cpu], from, wait.until, culprits);
    }
    return replay_;
  }

 private:
  void take_switch(const std::string& line, int cpu, double now) {
    const int prev = std::stoi(word_after(line, "prev_pid="));
    const int next = std::stoi(word_after(line, "next_pid="));
    const std::string name = prev == 0 ? kByIdle : word_after(line, "prev_comm=");
    std::vector<Stay>& stays = stays_[cpu];
    stays.push_back({stays.empty() ? now : stays.back().end, now, name});
    waiters_.erase(prev);  // the trace may lack its arrival
    for (auto& [pid, waiter] : waiters_) {
      if (waiter.cpu == cpu) {
        waiter.is_due = waiter.is_due && pid == next;
        replay_.by_whole_slice[waiter.name][name] += now - stays.back().start;
      }
    }
    if (const auto waiter = waiters_.extract(next)) {
      if (waiter.mapped().is_due) {
        replay_.to_preempt[waiter.mapped().name][name] += now - waiter.mapped().since;
      } else {
        waits_.push_back({waiter.mapped(), now});
      }
      replay_.by_last_task[waiter.mapped().name][name] += now - waiter.mapped().since;
    }
    if (prev != 0 && word_after(line, "prev_state=").starts_with('R')) {
      waiters_[prev] = {name, cpu, now};
    }
    running_[cpu] = next;
  }

  [[nodiscard]] std::vector<Stay> throttles_among(const std::vector<Stay>& stays,
                                                  const std::string& limited) const {
    std::vector<Stay> throttles;
    double last_end = 0;
    auto stay = stays.begin();
    for (const double refill : refills_) {
      for (; stay != stays.end() && stay->start < refill; ++stay) {
        last_end = stay->name.starts_with(limited) ? stay->end : last_end;
      }
      throttles.push_back({std::min(last_end, refill), refill});
    }
    return throttles;
  }

  static void lay_over(const std::vector<Stay>& stays, double from, double until,
                       std::map<std::string, double>& culprits) {
    for (auto stay = std::ranges::upper_bound(stays, from, {}, &Stay::end);
         stay != stays.end() && stay->start < until; ++stay) {
      culprits[stay->name] += std::min(stay->end, until) - std::max(stay->start, from);
    }
  }

  std::map<int, std::vector<Stay>> stays_;  // by CPU
  std::map<int, int> running_;
  std::map<int, Waiter> waiters_;  // by pid
  std::vector<EndedWait> waits_;
  std::vector<double> refills_;
  TraceReplay replay_;
};

}  // namespace

// The mount is attached nowhere, so it goes with this process.
SchedTrace::SchedTrace() {
  const UniqueFd context(fsopen("tracefs", FSOPEN_CLOEXEC));
  fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0);
  tracefs_ = UniqueFd(fsmount(context.get(), FSMOUNT_CLOEXEC, 0));
  folder_ = fmt::format("/proc/self/fd/{}/instances/cpuwarden-test-{}", tracefs_.get(), getpid());
  if (mkdir(folder_.c_str(), 0700) != 0) {
    throw std::runtime_error("cannot make an ftrace instance");
  }
  write_text(folder_ + "/buffer_size_kb", "32768");
  write_text(folder_ + "/trace_clock", "mono");
  for (const std::string event :
       {"sched/sched_switch", "sched/sched_wakeup", "sched/sched_wakeup_new",
        "sched/sched_migrate_task", "timer/hrtimer_expire_entry"}) {
    write_text(fmt::format("{}/events/{}/enable", folder_, event), "1");
  }
}

SchedTrace::~SchedTrace() { rmdir(folder_.c_str()); }

std::string SchedTrace::finish() const {
  write_text(folder_ + "/tracing_on", "0");
  std::ostringstream text;
  text << std::ifstream(folder_ + "/trace").rdbuf();
  return std::move(text).str();
}

TraceReplay replay_trace(const std::string& trace, const std::string& limited) {
  Replayer replayer;
  std::istringstream lines(trace);
  for (std::string line; std::getline(lines, line);) {
    replayer.take(line);
  }
  return replayer.finish(limited);
}

}  // namespace cpuwarden::test
