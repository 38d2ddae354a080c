// Real causes of lost time, each planted among small ones, and what `explain` then says.
#pragma once

#include <string>
#include <vector>

#include "tests/support/live_node.h"

namespace cpuwarden::test {

std::vector<std::string> plantable_causes();
// Empty if the verdict names the cause. Else what it says.
std::string miss_of_planted(const std::string& cause, unsigned seed);

// Maps this much memory, touches each small page of it, and unmaps it.
void touch_new_memory(std::size_t bytes);

// A limit on a container's memory, in whichever hierarchy has that controller.
class MemoryLimit {
 public:
  MemoryLimit(const LiveNode& node, const std::string& container);
  MemoryLimit(const MemoryLimit&) = delete;
  MemoryLimit& operator=(const MemoryLimit&) = delete;
  ~MemoryLimit();

  // For a worker: comes under the limit, and fills the page cache far past it.
  [[noreturn]] void read_past_it() const;

 private:
  const LiveNode& node_;
  std::string folder_;
};

}  // namespace cpuwarden::test
