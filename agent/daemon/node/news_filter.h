#pragma once

#include <map>
#include <optional>
#include <string>

#include "agent/daemon/changes.h"

namespace cpuwarden {

// Keeps the history and Events quiet on an untuned node. An info finding that comes and goes is
// one lasting state, and so are all the host settings that nobody has tuned.
class NewsFilter {
 public:
  // An info finding has ended once it has been gone for this long.
  static constexpr Duration kQuietFor = 15min;

  FindingChanges filter(FindingChanges changes, const Audit& audit, Instant now);

 private:
  struct Told {
    Finding finding;
    Instant seen_at;
  };

  std::map<std::string, Told> told_;
};

}  // namespace cpuwarden
