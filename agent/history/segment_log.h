#pragma once

#include <string>
#include <vector>

#include "agent/base/result.h"
#include "agent/history/segment.h"

namespace cpuwarden {

// Writes the history's files, one for each hour. When they fill their space, the oldest of the
// finest kind that is over its share is made coarser, and at last it goes.
class SegmentLog {
 public:
  SegmentLog(std::string folder, std::size_t most_bytes)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}

  // The `draft` goes after the blocks, and the next call writes over it. So it counts only after a
  // crash. On a full disk, old files give way.
  Status append(const Blocks& blocks, const Blocks& draft = {});
  // Syncs the file that is being written. The next blocks start another.
  void close();
  // Takes one step towards the size limit. False if none is needed.
  bool make_room();

  // Without any draft.
  [[nodiscard]] const std::vector<Segment>& segments();
  // How many files have given way to a full disk.
  [[nodiscard]] std::uint64_t given_up() const { return given_up_; }

 private:
  void scan();
  void close(Segment& segment) const;
  Status write(std::string_view blocks, std::string_view draft, TimeRange range);
  Status replace(Segment& segment) const;
  bool remove_oldest();
  [[nodiscard]] std::string path_of(const Segment& segment) const;

  std::string folder_;
  std::size_t most_bytes_;
  std::vector<Segment> segments_;
  bool has_scanned_ = false;
  bool is_writing_ = false;  // to the last segment
  std::uint64_t given_up_ = 0;
};

}  // namespace cpuwarden
