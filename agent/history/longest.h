#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent/history/blocks.h"
#include "agent/node/state/stall.h"

namespace cpuwarden {

// Each pod's longest stalls or waits in one span of time. The order in which they are offered does
// not change which are kept.
class Longest {
 public:
  explicit Longest(std::size_t most) : most_(most) {}

  // `encode` is called only for one that is kept. Returns whether it is.
  bool offer(const PodName& pod, TimeRange range, const std::function<std::string()>& encode);
  void add_to(char type, Blocks& blocks) const;
  // How many of each pod's were not kept.
  [[nodiscard]] const std::map<PodName, std::uint64_t>& dropped() const { return dropped_; }

 private:
  struct Kept {
    TimeRange range;
    std::string json;
  };

  std::size_t most_;
  std::map<PodName, std::vector<Kept>> kept_;
  std::map<PodName, std::uint64_t> dropped_;
};

}  // namespace cpuwarden
