#include "agent/history/format1.h"

#include <fcntl.h>

#include <cmath>

#include "agent/base/text.h"
#include "agent/history/records.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{256} * 1024;
constexpr std::size_t kChecksumBytes = 9;  // with its space

struct Format1Line {
  std::string_view checksum;
  std::string_view text;
  char type = 0;
  TimeRange range;  // empty if the line is malformed
  std::string_view json;

  [[nodiscard]] bool is_whole() const {
    return !range.empty() && checksum == checksum_of(text) + ' ';
  }
};

Format1Line parse_line(std::string_view line) {
  constexpr std::int64_t kLatest = std::numeric_limits<std::int64_t>::max() / 2000;
  const std::string_view text = line.substr(std::min(line.size(), kChecksumBytes));
  const std::size_t gap = text.find(' ');
  const std::int64_t microseconds = parse_number<std::int64_t>(text.substr(0, gap)).value_or(-1);
  if (microseconds < 0 || microseconds > kLatest || gap == std::string_view::npos ||
      text.size() < gap + 3) {
    return {};
  }
  const char type = text[gap + 1];
  const std::string_view json = text.substr(gap + 3);
  const WallTime end{std::chrono::microseconds(microseconds)};
  const Duration usual = type == kTotalsRecord ? 1min : 0s;
  const Duration length = type == kStallRecord ? length_in(json) : usual;
  return {line.substr(0, kChecksumBytes), text, type, {end - length, end}, json};
}

template <typename Visit>
void for_each_line(std::string_view lines, Visit visit) {
  for (const std::string_view line : split(lines, '\n')) {
    if (!line.empty()) {
      visit(parse_line(line));
    }
  }
}

}  // namespace

Duration length_in(std::string_view json) {
  constexpr std::string_view kKey = "\"seconds\":";
  const std::string_view rest = json.substr(std::min(json.find(kKey), json.size()));
  const std::string_view number = rest.substr(std::min(kKey.size(), rest.size()));
  double seconds = 0;
  std::from_chars(number.data() + (number.starts_with(' ') ? 1 : 0), number.data() + number.size(),
                  seconds);
  return Duration(seconds > 0 ? std::llround(std::min(seconds, to_seconds(kLongestTotal)) * 1e9)
                              : 0);
}

const std::vector<Format1File::Chunk>& Format1File::chunks() {
  std::call_once(is_indexed_, [&] {
    const auto fd = open_file(path_, O_RDONLY);
    for (std::size_t offset = 0; fd;) {
      const std::string bytes = read_part(*fd, path_, offset, kChunkBytes).value_or("");
      if (bytes.empty()) {
        break;
      }
      const std::size_t end = bytes.size() == kChunkBytes ? bytes.rfind('\n') : std::string::npos;
      Chunk& chunk =
          chunks_.emplace_back(Chunk{offset, end != std::string::npos ? end + 1 : bytes.size()});
      for_each_line(std::string_view(bytes).substr(0, chunk.size), [&](const Format1Line& line) {
        // Damage that moves a time forward only makes a search read more.
        if (line.range.empty() || (line.range.since < chunk.range.since && !line.is_whole())) {
          chunk.is_damaged = true;
        } else {
          chunk.range |= line.range;
        }
      });
      offset += chunk.size;
    }
  });
  return chunks_;
}

TimeRange Format1File::range() {
  TimeRange all;
  for (const Chunk& chunk : chunks()) {
    all |= chunk.range;
  }
  return all;
}

std::size_t Format1File::read(const LogQuery& query, const RecordVisitor& visit) {
  const auto fd = open_file(path_, O_RDONLY);
  std::size_t damaged = fd ? 0 : 1;
  for (const Chunk& chunk : chunks()) {
    if (!fd || ((chunk.range & query.range).empty() && !chunk.is_damaged) || !query.goes_on()) {
      continue;
    }
    for_each_line(read_part(*fd, path_, chunk.offset, chunk.size).value_or("unreadable"),
                  [&](const Format1Line& line) {
                    const bool is_wanted = query.wants(line.type, line.range);
                    if ((is_wanted || chunk.is_damaged) && !line.is_whole()) {
                      ++damaged;
                    } else if (is_wanted) {
                      visit(line.type, line.json);
                    }
                  });
  }
  return damaged;
}

}  // namespace cpuwarden
