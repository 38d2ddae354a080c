#include "tests/bench/sleeper.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <memory>
#include <stdexcept>

#include "tests/support/live_node.h"

namespace cpuwarden::test {
namespace {

constexpr std::size_t kStackBytes = 8192;

}  // namespace

Sleeper::Sleeper(const std::string& cgroup, const char* name, Duration interval)
    : name_(name),
      interval_(interval),
      stack_(kStackBytes),
      pid_(clone(run, std::to_address(stack_.end()), CLONE_VM | SIGCHLD, this)) {
  if (pid_ < 0) {
    throw std::runtime_error("cannot start a process");
  }
  waitpid(pid_, nullptr, WUNTRACED);
  write_text(cgroup + "/cgroup.procs", std::to_string(pid_));
  move_to_cpu(0, pid_);
  kill(pid_, SIGCONT);
}

Sleeper::~Sleeper() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

// Only plain system calls, since libc's thread-local state belongs to the parent.
int Sleeper::run(void* self) {
  const Sleeper& sleeper = *static_cast<const Sleeper*>(self);
  const timespec interval{.tv_sec = sleeper.interval_ / 1s,
                          .tv_nsec = std::chrono::nanoseconds(sleeper.interval_ % 1s).count()};
  syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  syscall(SYS_prctl, PR_SET_NAME, sleeper.name_);
  syscall(SYS_kill, syscall(SYS_getpid), SIGSTOP);
  while (true) {
    syscall(SYS_nanosleep, &interval, nullptr);
  }
}

}  // namespace cpuwarden::test
