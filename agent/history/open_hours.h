#pragma once

#include <map>

#include "agent/history/blocks.h"
#include "agent/history/records.h"
#include "agent/report/usage.h"

namespace cpuwarden {

// Each container's demand in the hour of the clock that is under way. A curve for each minute would
// fill the history.
class OpenHours {
 public:
  static constexpr std::size_t kMostContainers = 10'000;

  void add(const ContainerDemand& demand);
  // Adds the records of each hour that has no minute which starts within `recent`, and of each
  // container that has not been heard of since before it.
  void end_all_but(TimeRange recent, Blocks& blocks);
  void add_to(Blocks& blocks) const;
  // By this hour and the last. Unset if nothing can be said.
  [[nodiscard]] std::optional<Quantity> needed_limit(const ContainerName& name) const;

 private:
  using Hour = std::map<ContainerName, ContainerDemand>;

  std::map<WallTime, Hour> hours_;
  Hour last_;
};

}  // namespace cpuwarden
