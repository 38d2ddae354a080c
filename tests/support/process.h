#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/time.h"
#include "tests/support/scratch.h"

namespace cpuwarden::test {

using Arguments = std::vector<std::string>;

Arguments operator+(Arguments left, const Arguments& right);

// A child process, ended with its owner.
class Process {
 public:
  explicit Process(const Arguments& command, const std::string& input = "");
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] std::string out() const { return read_text(files_.path("out")); }
  [[nodiscard]] std::string err() const { return read_text(files_.path("err")); }
  bool running();
  void signal(int number);
  // Its exit status, or 128 and the signal.
  int wait();

 private:
  void reap(int flags);

  Scratch files_;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

struct Finished {
  int status = 0;
  std::string out;
  std::string err;
};

Finished run(const Arguments& command, const std::string& input = "");
// Throws unless it succeeds.
std::string output_of(const Arguments& command, const std::string& input = "");
bool is_installed(const std::string& program);
std::string cpuwarden_binary();

// The limit only ends a test that would hang; no test asserts how fast something is.
bool eventually(const std::function<bool()>& condition, Duration limit = 60s);

}  // namespace cpuwarden::test
