#pragma once

#include <malloc.h>

#include <algorithm>
#include <cstddef>

namespace cpuwarden {

// glibc keeps what a burst of pods made it take. Handing it back at every audit would cost more in
// page faults than the audit does, so this waits until the heap has shrunk.
class HeapTrimmer {
 public:
  void trim_if_shrunk() {
    const std::size_t in_use = mallinfo2().uordblks;
    peak_ = std::max(peak_, in_use);
    if (peak_ - in_use > kWorthTrimming) {
      malloc_trim(0);
      peak_ = in_use;
    }
  }

 private:
  static constexpr std::size_t kWorthTrimming = std::size_t{256} * 1024;

  std::size_t peak_ = 0;
};

}  // namespace cpuwarden
