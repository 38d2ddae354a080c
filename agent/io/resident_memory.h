// Keeps a long-running process small.
#pragma once

#include <cstddef>

#include "agent/base/time.h"

namespace cpuwarden {

// glibc keeps what a burst of pods or a long answer made it take. Handing it back at every audit
// would cost more in page faults than the audit does.
class HeapTrimmer {
 public:
  // Trims once a minute, and whenever much less is in use than before.
  void trim_if_due(Instant now);

 private:
  std::size_t peak_ = 0;
  Instant due_;
};

}  // namespace cpuwarden
