#pragma once

#include "agent/client/terminal/styled_text.h"
#include "agent/history/records.h"
#include "agent/history/search.h"

namespace cpuwarden {

// What `stalls` and `history` print, from their routes' answers. Times are local.

// `asked_since` is where the user's range starts, if it has a start.
Lines stalls_lines(Json answer, std::optional<WallTime> asked_since, std::size_t width,
                   Reader reader = Reader::kOnTheNode);
Lines history_lines(Json answer, std::optional<WallTime> asked_since, std::size_t width);

// Of the longest stalls or waits. `omitted` more were left out of the list.
Lines stall_table(std::vector<Stall> stalls, std::size_t omitted);
// With the remedy. Empty unless the cause does harm.
Lines verdict_lines(const Verdict& verdict, std::size_t width);
Lines event_lines(const std::vector<HistoryEvent>& events, std::size_t width);

// "Stalls on node worker-7, from 03:10 to 03:15", and what the history lacks.
Lines heading_of(std::string_view subject, const SearchResult& found,
                 std::optional<WallTime> asked_since, std::size_t width);

}  // namespace cpuwarden
