// Keeps a long-running process small.
#pragma once

#include <cstddef>

#include "agent/base/time.h"

namespace cpuwarden {

// glibc keeps what a burst of pods or a long answer made it take. Handing it back at every audit
// would cost more in page faults than the audit does.
class HeapTrimmer {
 public:
  // Trims once a minute. With `may_have_shrunk` it also trims if much less is in use than before,
  // which takes a walk of the heap to learn.
  void trim_if_due(Instant now, bool may_have_shrunk);

 private:
  std::size_t peak_ = 0;
  Instant due_;
};

// Unmaps the program's and its libraries' code. What is still in use comes back from the page cache
// at its next use, and the kernel is free to reclaim what only start-up needed.
void unmap_unused_code();

}  // namespace cpuwarden
