// The pages have no script, and fetch nothing.
#pragma once

#include <string>
#include <vector>

#include "agent/history/search.h"
#include "agent/report/timeline.h"

namespace cpuwarden {

// At `/`.
std::string render_page(const Timeline& timeline, bool is_stuck);

struct LostSpan {
  TimeRange range;
  Duration lost{};
};

// What the history has of one pod, or of all if the pod has no name.
struct PodStory {
  PodName pod;
  TimeRange range;  // as asked for
  FoundStalls stalls;
  FoundWaits waits;
  FoundEvents events;
  std::vector<LostSpan> stalled;
  std::vector<LostSpan> waited;
  Reader reader = Reader::kOnTheNode;
};

// At `/pod`.
std::string render_pod_page(const PodStory& story);

}  // namespace cpuwarden
