#include "tests/support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "agent/base/text.h"
#include "agent/io/environment.h"
#include "agent/io/file.h"

namespace cpuwarden::test {

Arguments operator+(Arguments left, const Arguments& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Process::Process(const Arguments& command, const std::string& input) {
  const Arguments streams = {files_.write("in", input), files_.write("out", ""),
                             files_.write("err", "")};
  Arguments words = command;
  std::vector<char*> argv;
  for (std::string& word : words) {
    argv.push_back(word.data());
  }
  argv.push_back(nullptr);
  pid_ = fork();
  if (pid_ < 0) {
    throw std::runtime_error("cannot fork");
  }
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int fd = 0; fd < 3; ++fd) {
      dup2(open(streams[fd].c_str(), O_RDWR | O_CLOEXEC), fd);
    }
    execvp(argv[0], argv.data());
    _exit(127);
  }
}

Process::~Process() {
  signal(SIGKILL);
  reap(0);
}

void Process::reap(int flags) {
  if (int status = 0; !status_ && waitpid(pid_, &status, flags) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
}

bool Process::running() {
  reap(WNOHANG);
  return !status_;
}

void Process::signal(int number) {
  if (running()) {
    kill(pid_, number);
  }
}

int Process::wait() {
  constexpr int kHungAfterMilliseconds = 10 * 60 * 1000;
  if (running()) {
    const UniqueFd child(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
    pollfd ended{.fd = child.get(), .events = POLLIN};
    if (child && poll(&ended, 1, kHungAfterMilliseconds) == 0) {
      throw std::runtime_error("a process hangs; it said:\n" + err());
    }
  }
  reap(0);
  return status_.value_or(-1);
}

Finished run(const Arguments& command, const std::string& input) {
  Process process(command, input);
  return {.status = process.wait(), .out = process.out(), .err = process.err()};
}

std::string output_of(const Arguments& command, const std::string& input) {
  Finished finished = run(command, input);
  if (finished.status != 0) {
    throw std::runtime_error(fmt::format("`{}` ended with {}: {}{}", join(command, " "),
                                         finished.status, finished.out, finished.err));
  }
  return std::move(finished.out);
}

bool is_installed(const std::string& program) {
  return run({"sh", "-c", "command -v \"$0\"", program}).status == 0;
}

std::string cpuwarden_binary() {
  const std::string sanitized = environment("CPUWARDEN_SANITIZED");
  return sanitized.empty() ? CPUWARDEN_BINARY : sanitized;
}

bool eventually(const std::function<bool()>& condition, Duration limit) {
  const Instant end = std::chrono::steady_clock::now() + limit;
  for (Duration pause = 5ms; !condition(); pause = std::min(2 * pause, limit / 200)) {
    if (std::chrono::steady_clock::now() > end) {
      return false;
    }
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace cpuwarden::test
