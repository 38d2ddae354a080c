// The history's format 2. A file is a series of blocks, each of which has records of one type as
// lines of JSON. A block is a zstd frame, after a frame that zstd skips, which has its type and
// time. So `zstdcat` prints a file, and a search unpacks only the blocks that it needs.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "agent/base/time_range.h"

namespace cpuwarden {

struct LogQuery {
  std::string_view types;  // empty for all
  TimeRange range = TimeRange::everything();
  std::function<bool()> goes_on = [] { return true; };

  [[nodiscard]] bool wants(char type, TimeRange of_records) const {
    return (types.empty() || types.contains(type)) && !(range & of_records).empty();
  }
};

using RecordVisitor = std::function<void(char type, std::string_view json)>;

// Records that are not packed yet.
class Blocks {
 public:
  void add(char type, TimeRange range, std::string_view json);
  void add(const Blocks& others);
  void visit(const LogQuery& query, const RecordVisitor& visit) const;

  [[nodiscard]] bool empty() const { return by_type_.empty(); }
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] TimeRange range() const;
  // A higher level of zstd is for what is kept long.
  [[nodiscard]] std::string packed(int level = 1) const;

 private:
  struct Block {
    TimeRange range;
    std::string lines;
  };

  std::map<char, Block> by_type_;
};

// Returns the number of damaged blocks. Damage costs only the blocks that it touches.
std::size_t read_blocks(std::string_view bytes, const LogQuery& query, const RecordVisitor& visit);
TimeRange range_of_blocks(std::string_view bytes);

// Eight hexadecimal digits.
std::string checksum_of(std::string_view text);

}  // namespace cpuwarden
