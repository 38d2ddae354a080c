// Reads the history's format 1, in which each record is a line with a checksum of its own:
//
//   CHECKSUM END_IN_MICROSECONDS TYPE JSON
#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "agent/history/blocks.h"

namespace cpuwarden {

// A file's name tells nothing of its time, so the first reader goes through all of it once.
class Format1File {
 public:
  explicit Format1File(std::string path) : path_(std::move(path)) {}

  // Any thread may call both.
  [[nodiscard]] TimeRange range();
  // Returns the number of damaged lines.
  std::size_t read(const LogQuery& query, const RecordVisitor& visit);

 private:
  struct Chunk {
    std::size_t offset = 0;
    std::size_t size = 0;
    TimeRange range;
    bool is_damaged = false;
  };

  const std::vector<Chunk>& chunks();

  std::string path_;
  std::once_flag is_indexed_;
  std::vector<Chunk> chunks_;
};

// A stall's length, without the cost of parsing its record.
Duration length_in(std::string_view json);

}  // namespace cpuwarden
