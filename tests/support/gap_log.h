// A witness of stalls that shares no code with the recorder: a poller that times its own gaps.
#pragma once

#include <sys/mman.h>
#include <sys/resource.h>

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <vector>

namespace cpuwarden::test {

struct Gap {
  std::chrono::system_clock::time_point start;
  std::chrono::nanoseconds length;
};

// Lives in memory that a forked worker shares with the test.
template <typename T>
std::shared_ptr<T> share_with_workers() {
  void* memory = mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  return {new (memory) T{}, [](T* shared) { munmap(shared, sizeof(T)); }};
}

// One worker adds to it.
class GapLog {
 public:
  void add(Gap gap) {
    if (count_ < gaps_.size()) {
      gaps_.at(count_) = gap;
      ++count_;
    }
  }

  [[nodiscard]] std::vector<Gap> all() const { return {gaps_.begin(), gaps_.begin() + count_}; }

  [[noreturn]] void poll(std::chrono::nanoseconds least) {
    setpriority(PRIO_PROCESS, 0, -20);  // so that the machine's other work seldom gets in
    for (auto before = std::chrono::system_clock::now();;) {
      const auto now = std::chrono::system_clock::now();
      if (now - before >= least) {
        add({before, now - before});
      }
      before = now;
    }
  }

 private:
  std::array<Gap, 16384> gaps_{};
  std::atomic<std::size_t> count_ = 0;
};

}  // namespace cpuwarden::test
