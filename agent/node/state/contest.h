#pragma once

#include <map>
#include <string>
#include <utility>

#include "agent/base/time.h"

namespace cpuwarden {

// A file that a corrector has stopped writing, because another program kept changing it back.
struct Contest {
  Instant until;
  std::string pod_uid;
  std::string writer;
  std::string message;
};

struct ContestState {
  std::map<std::pair<std::string, std::string>, Contest> contests;  // by corrector and target
};

}  // namespace cpuwarden
