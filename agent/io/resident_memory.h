// Keeps a long-running process small.
#pragma once

#include <cstddef>

namespace cpuwarden {

// glibc keeps what a burst of pods made it take. Handing it back at every audit would cost more in
// page faults than the audit does, so this waits until the heap has shrunk.
class HeapTrimmer {
 public:
  void trim_if_shrunk();

 private:
  std::size_t peak_ = 0;
};

// Unmaps the program's and its libraries' code. What is still in use comes back from the page cache
// at its next use, and the kernel is free to reclaim what only start-up needed.
void unmap_unused_code();

}  // namespace cpuwarden
