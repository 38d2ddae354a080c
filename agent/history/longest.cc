#include "agent/history/longest.h"

#include <algorithm>

namespace cpuwarden {

bool Longest::offer(const PodName& pod, TimeRange range,
                    const std::function<std::string()>& encode) {
  const auto rank = [](TimeRange one) { return std::pair(one.length(), one.since); };
  std::vector<Kept>& kept = kept_[pod];
  if (kept.size() >= most_) {
    ++dropped_[pod];
    const auto shortest =
        std::ranges::min_element(kept, {}, [&](const Kept& one) { return rank(one.range); });
    if (shortest == kept.end() || rank(shortest->range) >= rank(range)) {
      return false;
    }
    kept.erase(shortest);
  }
  kept.push_back({range, encode()});
  return true;
}

void Longest::add_to(char type, Blocks& blocks) const {
  for (const auto& [pod, kept] : kept_) {
    for (const Kept& one : kept) {
      blocks.add(type, one.range, one.json);
    }
  }
}

}  // namespace cpuwarden
