// What `explain` prints.
#pragma once

#include <string>

#include "agent/client/diagnosis/diagnosis.h"
#include "agent/client/terminal/styled_text.h"
#include "agent/history/records.h"

namespace cpuwarden {

struct Explanation {
  std::string node;
  PodName pod;
  Diagnosis diagnosis;
  std::string measurements;  // as JSON
  // Set only for a question about the past.
  std::optional<TimeRange> range;
  std::vector<HistoryEvent> events;
};

Lines explanation_lines(const Explanation& explanation, std::size_t width,
                        Reader reader = Reader::kOnTheNode);
std::string explanation_json(const Explanation& explanation);

}  // namespace cpuwarden
