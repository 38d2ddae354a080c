#pragma once

#include "agent/base/time.h"

namespace cpuwarden {

struct StallOptions {
  bool is_on = true;
  Duration threshold{100'000};  // a stall at least this long gets a record of its own
};

}  // namespace cpuwarden
