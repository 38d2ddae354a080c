#include "agent/io/resident_memory.h"

#include <malloc.h>

#include <algorithm>

namespace cpuwarden {

void HeapTrimmer::trim_if_due(Instant now) {
  constexpr std::size_t kWorthTrimming = std::size_t{256} * 1024;
  const std::size_t in_use = mallinfo2().uordblks;
  peak_ = std::max(peak_, in_use);
  if (peak_ - in_use > kWorthTrimming || now >= due_) {
    malloc_trim(0);
    due_ = now + 1min;
    peak_ = in_use;
  }
}

}  // namespace cpuwarden
