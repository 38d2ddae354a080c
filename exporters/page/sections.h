// The parts of the page.
#pragma once

#include <string_view>

#include "agent/report/timeline.h"
#include "exporters/page/html.h"

namespace cpuwarden {

// The style sheet holds none of the characters that Html escapes.
std::string_view page_style();

Html findings_section(const Audit& audit);
// The sources in error. Empty if there are none.
Html blind_section(const Audit& audit);
Html sources_section(const Audit& audit);
Html cpus_section(const Timeline& timeline);
Html stalls_section(const Timeline& timeline);

}  // namespace cpuwarden
