#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "agent/base/time.h"

namespace cpuwarden::test {

// A process on CPU 0 that only sleeps, and wakes after each `interval`. It shares the benchmark's
// memory: with thousands of forks, a kernel that reclaims idle pages walks each one's page tables
// for every page, which takes a quarter of a CPU.
class Sleeper {
 public:
  Sleeper(const std::string& cgroup, const char* name, Duration interval);
  ~Sleeper();
  Sleeper(const Sleeper&) = delete;
  Sleeper& operator=(const Sleeper&) = delete;

 private:
  static int run(void* self);

  const char* name_;
  Duration interval_;
  std::vector<char> stack_;
  pid_t pid_;
};

}  // namespace cpuwarden::test
