// One of the history's files. Its name says what a search needs to know of it:
//
//   000000000042.v2                            is being written
//   000000000042.v2.1.1798859520.1798863120    has this coarseness, and records between these
//   seconds
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "agent/history/blocks.h"

namespace cpuwarden {

class Format1File;

enum class Coarseness : std::uint8_t { kAsWritten, kMinutes, kQuarters, kHighlights };

struct Segment {
  static constexpr int kVersion = 2;

  std::uint64_t number = 0;
  int version = kVersion;
  Coarseness coarseness = Coarseness::kAsWritten;
  bool is_closed = false;
  TimeRange range;
  std::size_t bytes = 0;
  std::shared_ptr<Format1File> format1;
  std::string later_name;  // of a later version, which is not read

  [[nodiscard]] std::string name() const;
};

// The oldest first. A crash may have left a file beside the one that replaces it; it then comes
// just before that one.
std::vector<Segment> list_segments(const std::string& folder);

// Returns the number of damaged blocks. The file may have been replaced since it was listed.
std::size_t read_segment(const std::string& folder, const Segment& segment, const LogQuery& query,
                         const RecordVisitor& visit);

// The history as it was at one moment. Reading it holds up no writer.
struct HistoryReader {
  std::string folder;
  std::vector<Segment> segments;
  Blocks unwritten;

  // For a process that is not the agent.
  static HistoryReader of_folder(const std::string& folder);

  // From the earliest record to the latest, in whatever order a stepping clock wrote them.
  [[nodiscard]] TimeRange range() const;
  // Visits at least the records that the query wants, and returns the number of damaged blocks.
  [[nodiscard]] std::size_t read(const LogQuery& query, const RecordVisitor& visit) const;
};

}  // namespace cpuwarden
