#include "agent/history/segment.h"

#include <fcntl.h>

#include <algorithm>
#include <tuple>

#include "agent/base/text.h"
#include "agent/history/format1.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kNumberDigits = 12;
constexpr std::size_t kLargestSegment = 128 * kMebibyte;

std::optional<Segment> segment_named(std::string_view name) {
  const auto parts = split(name, '.');
  std::string_view version = parts.size() > 1 ? parts[1] : "";
  const auto number = parse_number<std::uint64_t>(parts.front());
  if (parts.front().size() != kNumberDigits || !number || !strip_prefix(version, "v")) {
    return std::nullopt;
  }
  Segment segment{.number = *number, .version = parse_number<int>(version).value_or(0)};
  if (segment.version > Segment::kVersion) {
    segment.coarseness = Coarseness::kHighlights;  // the next step is to remove it
    segment.later_name = name;
  } else if (parts.size() == 5) {
    const auto time = [](std::string_view text) {
      return WallTime(std::chrono::seconds(parse_number<std::uint32_t>(text).value_or(0)));
    };
    segment.coarseness =
        static_cast<Coarseness>(std::min(parse_number<std::uint8_t>(parts[2]).value_or(0),
                                         std::to_underlying(Coarseness::kHighlights)));
    segment.is_closed = true;
    segment.range = {time(parts[3]), time(parts[4])};
  }
  return segment.version > 0 && segment.name() == name ? std::optional(segment) : std::nullopt;
}

Result<std::string> bytes_of(const std::string& path, std::size_t bytes) {
  const auto fd = open_file(path, O_RDONLY);
  return fd ? read_part(*fd, path, 0, std::min(bytes, kLargestSegment)) : propagate(fd);
}

}  // namespace

std::string Segment::name() const {
  if (!later_name.empty()) {
    return later_name;
  }
  const auto second = [](auto time) {
    return std::clamp<std::int64_t>(time.time_since_epoch().count(), 0,
                                    std::numeric_limits<std::uint32_t>::max());
  };
  const std::string start = fmt::format("{:0{}}.v{}", number, kNumberDigits, version);
  return is_closed ? fmt::format("{}.{}.{}.{}", start, std::to_underlying(coarseness),
                                 second(std::chrono::floor<std::chrono::seconds>(range.since)),
                                 second(std::chrono::ceil<std::chrono::seconds>(range.until)))
                   : start;
}

std::vector<Segment> list_segments(const std::string& folder) {
  std::vector<Segment> segments;
  for (const FolderEntry& entry : list_folder(folder).value_or(std::vector<FolderEntry>{})) {
    if (auto segment = segment_named(entry.name)) {
      const std::string path = folder + "/" + entry.name;
      segment->bytes = file_info(path).value_or(FileInfo{}).size;
      if (segment->version == 1) {
        segment->format1 = std::make_shared<Format1File>(path);
      } else if (segment->version == Segment::kVersion && !segment->is_closed) {
        segment->range = range_of_blocks(bytes_of(path, segment->bytes).value_or(""));
      }
      segments.push_back(std::move(*segment));
    }
  }
  std::ranges::sort(segments, {}, [](const Segment& one) {
    return std::tuple(one.number, one.version, one.coarseness);
  });
  return segments;
}

std::size_t read_segment(const std::string& folder, const Segment& segment, const LogQuery& query,
                         const RecordVisitor& visit) {
  if (segment.version > Segment::kVersion ||
      (!segment.format1 && (segment.range & query.range).empty())) {
    return 0;
  }
  std::string path = folder + "/" + segment.name();
  std::size_t size = segment.bytes;
  if (!exists(path)) {
    const std::vector<Segment> now = list_segments(folder);
    const auto same = std::ranges::find(now, segment.number, &Segment::number);
    if (same == now.end()) {
      return 0;
    }
    path = folder + "/" + same->name();
    // What was added before it was closed is among the reader's unwritten records.
    size = same->version == segment.version && same->coarseness == segment.coarseness ? size
                                                                                      : same->bytes;
  } else if (segment.format1) {
    return segment.format1->read(query, visit);
  }
  const auto bytes = bytes_of(path, size);
  return bytes ? read_blocks(*bytes, query, visit) : 1;
}

HistoryReader HistoryReader::of_folder(const std::string& folder) {
  HistoryReader reader{folder};
  for (Segment& segment : list_segments(folder)) {
    if (!reader.segments.empty() && reader.segments.back().number == segment.number) {
      reader.segments.pop_back();
    }
    reader.segments.push_back(std::move(segment));
  }
  return reader;
}

TimeRange HistoryReader::range() const {
  TimeRange all = unwritten.range();
  for (const Segment& segment : segments) {
    all |= segment.format1 ? segment.format1->range() : segment.range;
  }
  return all;
}

std::size_t HistoryReader::read(const LogQuery& query, const RecordVisitor& visit) const {
  std::size_t damaged = 0;
  for (const Segment& segment : segments) {
    const bool may_have_some = segment.format1 || !(segment.range & query.range).empty();
    damaged += may_have_some && query.goes_on() ? read_segment(folder, segment, query, visit) : 0;
  }
  unwritten.visit(query, visit);
  return damaged;
}

}  // namespace cpuwarden
