#pragma once

#include <map>

#include "agent/node/state/snapshot.h"
#include "agent/report/usage.h"

namespace cpuwarden {

// Turns the containers' totals into those of the last five to ten minutes.
class RecentNumaUse {
 public:
  NumaUseState read(const std::map<ContainerName, RunTime>& totals, Instant now);

 private:
  using Totals = std::map<ContainerName, RunTime>;

  Totals older_;
  Totals newer_;
  Instant newer_at_;
};

}  // namespace cpuwarden
