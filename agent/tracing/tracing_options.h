#pragma once

#include <cstdint>

#include "agent/base/time.h"

namespace cpuwarden {

struct StallOptions {
  bool is_on = true;
  Duration threshold{100'000};  // a stall at least this long gets a record of its own
};

struct WaitOptions {
  bool is_on = true;
  std::uint32_t rows = 0;  // of a CPU's table; 0 to choose by the number of CPUs
};

}  // namespace cpuwarden
