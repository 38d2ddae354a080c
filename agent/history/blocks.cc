#include "agent/history/blocks.h"

#include <zstd.h>

#include <cstring>
#include <memory>

#include "agent/base/text.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

using std::string_view_literals::operator""sv;

// The magic number and the size of a skippable frame. After damage, reading goes on at the next.
constexpr std::string_view kBlockMark = "\x5c\x2a\x4d\x18\x1d\0\0\0"sv;
constexpr std::size_t kSecondsDigits = 10;
constexpr std::size_t kLabelBytes = 1 + (2 * kSecondsDigits);  // the type and the range
constexpr std::size_t kHeaderBytes = kLabelBytes + 8;          // and their checksum
constexpr std::int64_t kLastSecond = 7'200'000'000;  // nanoseconds overflow not long after
constexpr std::size_t kLargestBlock = 16 * kMebibyte;
static_assert(kHeaderBytes == kBlockMark[4]);

struct PackedBlock {
  char type = 0;  // zero if the block is damaged
  TimeRange range;
  std::string_view frame;
  bool has_trailer = false;  // which is what is left of another block
};

PackedBlock parse_block(std::string_view bytes) {
  if (!strip_prefix(bytes, kBlockMark) || bytes.size() < kHeaderBytes ||
      !bytes.substr(kLabelBytes).starts_with(checksum_of(bytes.substr(0, kLabelBytes)))) {
    return {};
  }
  const auto time_at = [&](std::size_t offset) {
    return WallTime(std::chrono::seconds(std::clamp<std::int64_t>(
        parse_number<std::int64_t>(bytes.substr(offset, kSecondsDigits)).value_or(0), 0,
        kLastSecond)));
  };
  const std::string_view rest = bytes.substr(kHeaderBytes);
  const std::size_t size = ZSTD_findFrameCompressedSize(rest.data(), rest.size());
  if (ZSTD_isError(size) != 0) {
    return {};
  }
  return {bytes.front(),
          {time_at(1), time_at(1 + kSecondsDigits)},
          rest.substr(0, size),
          size < rest.size()};
}

PackedBlock take_block(std::string_view& bytes) {
  const void* next =
      memmem(&bytes.front() + 1, bytes.size() - 1, kBlockMark.data(), kBlockMark.size());
  const std::size_t size =
      next != nullptr ? static_cast<const char*>(next) - bytes.data() : bytes.size();
  const PackedBlock block = parse_block(bytes.substr(0, size));
  bytes.remove_prefix(size);
  return block;
}

void visit_lines(char type, std::string_view lines, const RecordVisitor& visit) {
  for (const std::string_view line : split(lines, '\n')) {
    if (!line.empty()) {
      visit(type, line);
    }
  }
}

}  // namespace

std::string checksum_of(std::string_view text) {
  const std::uint64_t hash = fnv1a_64(text);
  return fmt::format("{:08x}", static_cast<std::uint32_t>(hash ^ (hash >> 32U)));
}

void Blocks::add(char type, TimeRange range, std::string_view json) {
  Block& block = by_type_[type];
  block.range |= range;
  block.lines.append(json).push_back('\n');
}

void Blocks::add(const Blocks& others) {
  for (const auto& [type, block] : others.by_type_) {
    by_type_[type].range |= block.range;
    by_type_[type].lines += block.lines;
  }
}

void Blocks::visit(const LogQuery& query, const RecordVisitor& visit) const {
  for (const auto& [type, block] : by_type_) {
    if (query.wants(type, block.range)) {
      visit_lines(type, block.lines, visit);
    }
  }
}

std::size_t Blocks::bytes() const {
  std::size_t sum = 0;
  for (const auto& [type, block] : by_type_) {
    sum += block.lines.size();
  }
  return sum;
}

TimeRange Blocks::range() const {
  TimeRange all;
  for (const auto& [type, block] : by_type_) {
    all |= block.range;
  }
  return all;
}

std::string Blocks::packed(int level) const {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  const auto second = [](auto time) {
    return std::clamp<std::int64_t>(time.time_since_epoch().count(), 0, kLastSecond);
  };
  std::string bytes;
  for (const auto& [type, block] : by_type_) {
    const std::string label = fmt::format(
        "{}{:010}{:010}", type, second(std::chrono::floor<std::chrono::seconds>(block.range.since)),
        second(std::chrono::ceil<std::chrono::seconds>(block.range.until)));
    std::string frame(ZSTD_compressBound(block.lines.size()), 0);
    const std::size_t size = ZSTD_compress2(context.get(), frame.data(), frame.size(),
                                            block.lines.data(), block.lines.size());
    if (ZSTD_isError(size) != 0) {
      throw std::bad_alloc();  // with room for the worst case, nothing else can fail
    }
    bytes.append(kBlockMark).append(label).append(checksum_of(label)).append(frame, 0, size);
  }
  return bytes;
}

std::size_t read_blocks(std::string_view bytes, const LogQuery& query, const RecordVisitor& visit) {
  std::size_t damaged = 0;
  std::string lines;
  while (!bytes.empty() && query.goes_on()) {
    const PackedBlock block = take_block(bytes);
    damaged += block.type == 0 || block.has_trailer ? 1 : 0;
    if (block.type == 0 || !query.wants(block.type, block.range)) {
      continue;
    }
    const auto size = ZSTD_getFrameContentSize(block.frame.data(), block.frame.size());
    lines.resize(size <= kLargestBlock ? size : 0);
    if (ZSTD_decompress(lines.data(), lines.size(), block.frame.data(), block.frame.size()) ==
        size) {
      visit_lines(block.type, lines, visit);
    } else {
      damaged += block.has_trailer ? 0 : 1;
    }
  }
  return damaged;
}

TimeRange range_of_blocks(std::string_view bytes) {
  TimeRange all;
  while (!bytes.empty()) {
    all |= take_block(bytes).range;
  }
  return all;
}

}  // namespace cpuwarden
