#include "agent/history/segment_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <tuple>

#include "agent/history/coarsening.h"
#include "agent/io/clock.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

// A search reads each file that it touches, so a larger history has more files, not larger ones.
constexpr std::size_t kLargestFile = 2 * kMebibyte;
constexpr std::size_t kMostFiles = 8192;
// In 32nds of the space, by Coarseness. The rest is room for the file that replaces another.
constexpr auto kShares = std::to_array<std::size_t>({4, 10, 15, 2});
constexpr std::size_t kAllShares = 32;

WallTime hour_of(TimeRange range) {
  return std::chrono::floor<std::chrono::hours>(range.since + (range.length() / 2));
}

bool is_full_disk(const Status& status) {
  return !status && (status.error().code == ENOSPC || status.error().code == EDQUOT);
}

}  // namespace

std::string SegmentLog::path_of(const Segment& segment) const {
  return folder_ + "/" + segment.name();
}

void SegmentLog::scan() {
  remove_drafts(folder_, read_clocks().wall);
  segments_.clear();
  for (Segment& segment : list_segments(folder_)) {
    if (!segments_.empty() && segments_.back().number == segment.number) {
      unlink(path_of(segments_.back()).c_str());
      segments_.pop_back();
    }
    close(segments_.emplace_back(std::move(segment)));
  }
  has_scanned_ = true;
  is_writing_ = false;
}

const std::vector<Segment>& SegmentLog::segments() {
  if (!has_scanned_) {
    scan();
  }
  return segments_;
}

void SegmentLog::close(Segment& segment) const {
  if (segment.is_closed || segment.version != Segment::kVersion || segment.range.empty()) {
    return;
  }
  const std::string path = path_of(segment);
  if (const auto fd = open_file(path, O_WRONLY)) {
    std::ignore = ftruncate(fd->get(), static_cast<off_t>(segment.bytes));
    fdatasync(fd->get());
  }
  segment.is_closed = true;
  segment.is_closed = rename(path.c_str(), path_of(segment).c_str()) == 0;
}

void SegmentLog::close() {
  if (std::exchange(is_writing_, false)) {
    close(segments_.back());
  }
}

Status SegmentLog::write(std::string_view blocks, std::string_view draft, TimeRange range) {
  Segment& segment = segments_.back();
  const std::string path = path_of(segment);
  const auto fd = open_file(path, O_WRONLY | O_CREAT);
  if (!fd) {
    return propagate(fd);
  }
  // Someone may have cut or removed the file.
  segment.bytes = std::min<std::size_t>(segment.bytes, lseek(fd->get(), 0, SEEK_END));
  lseek(fd->get(), static_cast<off_t>(segment.bytes), SEEK_SET);
  Status written = write_all(*fd, path, std::string(blocks).append(draft));
  if (written) {
    segment.bytes += blocks.size();
    segment.range |= range;
  }
  std::ignore =
      ftruncate(fd->get(), static_cast<off_t>(segment.bytes + (written ? draft.size() : 0)));
  return written;
}

Status SegmentLog::append(const Blocks& blocks, const Blocks& draft) {
  if (!has_scanned_ || !exists(folder_)) {
    if (Status made = make_folders(folder_); !made) {
      return made;
    }
    scan();
  }
  if (is_writing_ && !blocks.empty() && !segments_.back().range.empty() &&
      (hour_of(blocks.range()) != hour_of(segments_.back().range) ||
       segments_.back().bytes >= std::min(kLargestFile, most_bytes_ / kAllShares * 2))) {
    close();
  }
  if (!std::exchange(is_writing_, true)) {
    segments_.push_back({.number = segments_.empty() ? 1 : segments_.back().number + 1});
  }
  const std::string packed = blocks.packed();
  const std::string packed_draft = draft.packed();
  Status written = write(packed, packed_draft, blocks.range());
  while (is_full_disk(written) && remove_oldest()) {
    ++given_up_;
    written = write(packed, packed_draft, blocks.range());
  }
  return written;
}

bool SegmentLog::remove_oldest() {
  if (segments_.size() <= (is_writing_ ? 1 : 0)) {
    return false;
  }
  unlink(path_of(segments_.front()).c_str());
  segments_.erase(segments_.begin());
  return true;
}

// Format 1 is first only packed, which loses nothing and frees most of its space.
Status SegmentLog::replace(Segment& segment) const {
  const auto coarseness =
      static_cast<Coarseness>(std::to_underlying(segment.coarseness) + (segment.format1 ? 0 : 1));
  const std::string bytes = coarsen(folder_, segment, coarseness);
  const Segment coarser{segment.number, Segment::kVersion,      coarseness,
                        true,           range_of_blocks(bytes), bytes.size()};
  Status replaced = bytes.empty() ? Status{} : replace_file(path_of(coarser), bytes);
  if (replaced) {
    unlink(path_of(segment).c_str());
    segment = coarser;
  }
  return replaced;
}

bool SegmentLog::make_room() {
  const auto closed = std::span(segments_).first(segments_.size() - (is_writing_ ? 1 : 0));
  std::array<std::size_t, kShares.size()> taken{};
  for (const Segment& segment : segments_) {
    taken.at(std::to_underlying(segment.coarseness)) +=
        std::max(segment.bytes, most_bytes_ / kMostFiles);
  }
  const std::size_t share = most_bytes_ / kAllShares;
  if (std::reduce(taken.begin(), taken.end()) <=
      std::reduce(kShares.begin(), kShares.end()) * share) {
    return false;
  }
  const auto next = std::ranges::min_element(closed, {}, [&](const Segment& segment) {
    const std::size_t kind = std::to_underlying(segment.coarseness);
    return std::tuple(!segment.format1, taken.at(kind) <= kShares.at(kind) * share, kind);
  });
  if (next == closed.end()) {
    return false;
  }
  if (next->coarseness == Coarseness::kHighlights) {
    unlink(path_of(*next).c_str());
    next->bytes = 0;
  } else if (const Status replaced = replace(*next); !replaced) {
    given_up_ += is_full_disk(replaced) ? 1 : 0;
    return remove_oldest();
  }
  if (next->bytes == 0) {
    segments_.erase(segments_.begin() + (next - closed.begin()));
  }
  return true;
}

}  // namespace cpuwarden
