#pragma once

#include <string>

#include "agent/report/timeline.h"

namespace cpuwarden {

// The page at `/`. It has no script, and fetches nothing.
std::string render_page(const Timeline& timeline, bool is_stuck);

}  // namespace cpuwarden
