#pragma once

#include "agent/base/time.h"

namespace cpuwarden {

inline Now read_clocks() {
  return {std::chrono::steady_clock::now(), std::chrono::system_clock::now()};
}

}  // namespace cpuwarden
