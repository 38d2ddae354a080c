#include "agent/history/segment_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "agent/base/text.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

constexpr std::string_view kVersion = ".v1";
constexpr std::size_t kSegments = 16;
constexpr std::size_t kNumberDigits = 12;
constexpr std::size_t kChecksumDigits = 8;
constexpr std::size_t kLargestSegment = 1024 * kMebibyte;

std::string checksum_of(std::string_view text) {
  const std::uint64_t hash = fnv1a_64(text);
  return fmt::format("{:08x}", static_cast<std::uint32_t>(hash ^ (hash >> 32U)));
}

// The files of other versions have numbers too. They are not read, and go when their turn comes.
std::optional<std::uint64_t> number_of(std::string_view name) {
  return name.find(".v") == kNumberDigits
             ? parse_number<std::uint64_t>(name.substr(0, kNumberDigits))
             : std::nullopt;
}

std::vector<std::string> readable_segments(const std::string& folder) {
  std::vector<std::string> paths;
  for (const FolderEntry& entry : list_folder(folder).value_or(std::vector<FolderEntry>{})) {
    if (number_of(entry.name) && entry.name.ends_with(kVersion)) {
      paths.push_back(folder + "/" + entry.name);
    }
  }
  return paths;
}

std::size_t read_segment(const std::string& path,
                         const std::function<void(const LogEntry&)>& visit) {
  std::size_t damaged = 0;
  const Status read = read_lines(path, kLargestSegment, [&](std::string_view line) {
    if (const auto entry = parse_log_line(line)) {
      visit(*entry);
    } else {
      damaged += line.empty() ? 0 : 1;
    }
  });
  return damaged + (read || read.error().code == ENOENT ? 0 : 1);
}

}  // namespace

std::string format_log_line(const LogEntry& entry) {
  const auto time = std::chrono::floor<std::chrono::microseconds>(entry.time.time_since_epoch());
  const std::string text = fmt::format("{} {} {}", time.count(), entry.type, entry.json);
  return fmt::format("{} {}\n", checksum_of(text), text);
}

std::optional<LogEntry> parse_log_line(std::string_view line) {
  const std::string_view text = line.substr(std::min(line.size(), kChecksumDigits + 1));
  const std::size_t gap = text.find(' ');
  const auto time = parse_number<std::int64_t>(text.substr(0, gap));
  constexpr std::int64_t kLatest = std::numeric_limits<std::int64_t>::max() / 2000;
  if (!time || *time < 0 || *time > kLatest || gap == std::string_view::npos ||
      text.size() < gap + 3 || !line.starts_with(checksum_of(text) + ' ')) {
    return std::nullopt;
  }
  return LogEntry{WallTime(std::chrono::microseconds(*time)), text[gap + 1], text.substr(gap + 3)};
}

std::size_t read_log(const std::string& folder, WallTime since,
                     const std::function<void(const LogEntry&)>& visit) {
  std::size_t damaged = 0;
  for (const std::string& path : readable_segments(folder)) {
    // A file's time is coarser than the clock.
    if (file_info(path).value_or(FileInfo{}).modified + 1s >= since) {
      damaged += read_segment(path, visit);
    }
  }
  return damaged;
}

std::optional<WallTime> start_of_log(const std::string& folder) {
  std::optional<WallTime> start;
  for (const std::string& path : readable_segments(folder)) {
    read_segment(path, [&](const LogEntry& entry) { start = start.value_or(entry.time); });
    if (start) {
      break;
    }
  }
  return start;
}

Status SegmentLog::scan() {
  segments_.clear();
  const Status made = make_folders(folder_);
  const auto entries = made ? list_folder(folder_) : propagate(made);
  if (!entries) {
    return propagate(entries);
  }
  for (const FolderEntry& entry : *entries) {
    if (number_of(entry.name)) {
      segments_.push_back(
          {entry.name, file_info(folder_ + "/" + entry.name).value_or(FileInfo{}).size});
    }
  }
  has_scanned_ = may_be_torn_ = true;
  return {};
}

void SegmentLog::make_room(std::size_t bytes, std::size_t taken) {
  if (bytes > 0 &&
      (segments_.empty() || !segments_.back().name.ends_with(kVersion) ||
       (segments_.back().bytes > 0 && segments_.back().bytes + bytes > most_bytes_ / kSegments))) {
    const std::uint64_t last = segments_.empty() ? 0 : number_of(segments_.back().name).value_or(0);
    segments_.push_back({fmt::format("{:0{}}{}", last + 1, kNumberDigits, kVersion)});
  }
  bytes += taken + this->bytes();
  for (; bytes > most_bytes_ && segments_.size() > 1; segments_.pop_front()) {
    unlink((folder_ + "/" + segments_.front().name).c_str());
    bytes -= segments_.front().bytes;
  }
}

Status SegmentLog::append_to_last(std::string_view lines) {
  Segment& segment = segments_.back();
  const std::string path = folder_ + "/" + segment.name;
  const auto fd = open_file(path, O_WRONLY | O_APPEND | O_CREAT);
  if (!fd) {
    return propagate(fd);
  }
  // The newline keeps a line that a crash or someone else left unfinished from damaging the next.
  const off_t size = lseek(fd->get(), 0, SEEK_END);
  const bool needs_newline = size > 0 && (may_be_torn_ || std::cmp_not_equal(size, segment.bytes));
  const std::string text = fmt::format("{}{}", needs_newline ? "\n" : "", lines);
  Status written = write_all(*fd, path, text);
  may_be_torn_ = !written && ftruncate(fd->get(), size) != 0;  // or a retry would repeat some lines
  segment.bytes = size + (written ? text.size() : 0);
  return written;
}

std::size_t SegmentLog::bytes() {
  if (!has_scanned_ && exists(folder_)) {
    std::ignore = scan();
  }
  std::size_t sum = 0;
  for (const Segment& segment : segments_) {
    sum += segment.bytes;
  }
  return sum;
}

Status SegmentLog::append(std::string& lines, std::size_t taken) {
  if (taken > 0) {
    make_room(0, taken);
  }
  while (!lines.empty()) {
    if (Status scanned = has_scanned_ && exists(folder_) ? Status{} : scan(); !scanned) {
      return scanned;
    }
    const std::size_t end =
        std::min(lines.find('\n', most_bytes_ / kSegments / 2), lines.size() - 1) + 1;
    make_room(end + 1, taken);
    if (Status written = append_to_last(std::string_view(lines).substr(0, end)); !written) {
      return written;
    }
    lines.erase(0, end);
  }
  return {};
}

}  // namespace cpuwarden
