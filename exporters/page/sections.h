// The parts of the pages.
#pragma once

#include <string_view>

#include "exporters/page/html.h"
#include "exporters/page/page.h"

namespace cpuwarden {

// The style sheet holds none of the characters that Html escapes.
std::string_view page_style();
std::string whole_page(std::string_view title, const Html& body);

// All links are relative, so that they also work through the API server's proxy.
std::string pod_address(const PodName& pod, std::string_view route = "pod");
// A long name may break after each of its parts.
Html pod_name(const PodName& pod);
Html pod_link(const PodName& pod, std::string_view more_parameters = "");
// One click selects all of it.
Html command_to_copy(std::string_view command);
// The next step, its command and its undo. Empty if there is no remedy.
Html remedy_paragraphs(const Remedy& remedy);
// With its milliseconds, if `digits` is 3.
std::string page_time(WallTime time, int digits = 0);

Html health_line(const Audit& audit, bool is_stuck);
Html findings_section(const Audit& audit);
// The sources in error. Empty if there are none.
Html blind_section(const Audit& audit);
Html sources_section(const Audit& audit);
Html cpus_section(const Timeline& timeline);
Html pods_section(const Timeline& timeline);
// The verdicts that do harm, the greatest loss first. Empty if there are none.
Html harmed_pods(std::vector<Verdict> verdicts, std::string_view more_parameters = "");
// Each bar links to its own part of the range.
Html loss_chart(const PodName& pod, TimeRange range, const std::vector<LostSpan>& spans);
std::string range_parameters(TimeRange range);

}  // namespace cpuwarden
