#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "agent/base/result.h"
#include "agent/base/time.h"

namespace cpuwarden {

// A log of lines in numbered files. When it is full, the oldest file goes. Each line has a
// checksum, so damage costs only the lines that it touches.
//
//   FOLDER/000000000042.v1:  CHECKSUM MICROSECONDS TYPE JSON

struct LogEntry {
  WallTime time;
  char type = 0;
  std::string_view json;
};

// The line ends with a newline.
std::string format_log_line(const LogEntry& entry);
// Unset if the line is damaged.
std::optional<LogEntry> parse_log_line(std::string_view line);

// Visits the entries in the order in which they were written, and returns the number of damaged
// lines. It leaves out the files that were last written before `since`.
std::size_t read_log(const std::string& folder, WallTime since,
                     const std::function<void(const LogEntry&)>& visit);
// The time of the oldest whole entry.
std::optional<WallTime> start_of_log(const std::string& folder);

class SegmentLog {
 public:
  SegmentLog(std::string folder, std::size_t most_bytes)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}

  // Appends whole lines, and erases from `lines` those that were written.
  // Another log that shares the space has `taken` bytes of it.
  Status append(std::string& lines, std::size_t taken = 0);
  [[nodiscard]] std::size_t bytes();

 private:
  struct Segment {
    std::string name;
    std::size_t bytes = 0;
  };

  Status scan();
  void make_room(std::size_t bytes, std::size_t taken);
  Status append_to_last(std::string_view lines);

  std::string folder_;
  std::size_t most_bytes_;
  std::deque<Segment> segments_;
  bool has_scanned_ = false;
  bool may_be_torn_ = false;
};

}  // namespace cpuwarden
