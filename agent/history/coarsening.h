#pragma once

#include <string>

#include "agent/history/segment.h"

namespace cpuwarden {

// The content of a file that has the segment's records at this coarseness. Events are all kept.
std::string coarsen(const std::string& folder, const Segment& segment, Coarseness coarseness);

}  // namespace cpuwarden
