#include "agent/base/cpu_set.h"

#include <algorithm>
#include <bit>

#include <ranges>
#include "agent/base/text.h"

namespace cpuwarden {
namespace {

constexpr int kBits = 64;
constexpr int kMaskGroupBits = 32;

std::size_t word_of(int cpu) { return static_cast<std::size_t>(cpu / kBits); }
std::uint64_t bit_of(int cpu) { return std::uint64_t{1} << static_cast<unsigned>(cpu % kBits); }

}  // namespace

CpuSet::CpuSet(std::initializer_list<int> cpus) {
  for (const int cpu : cpus) {
    add(cpu);
  }
}

Result<CpuSet> CpuSet::parse(std::string_view text) {
  CpuSet set;
  if (trim(text).empty()) {
    return set;
  }
  const auto spans = split(text, ',');
  if (spans.size() > kLimit) {
    return fail("{} lists more than {} CPUs", excerpt(text), kLimit);
  }
  for (const std::string_view span : spans) {
    const auto ends = split(span, '-');
    const auto first = parse_number<int>(trim(ends.front()));
    const auto last = parse_number<int>(trim(ends.back()));
    if (ends.size() > 2 || !first || !last || *first > *last) {
      return fail("{} is not a CPU list; write one like 0-3,8", excerpt(trim(text)));
    }
    if (*last >= kLimit) {
      return fail("CPU {} is past the limit of {}", *last, kLimit - 1);
    }
    set.add(*last);
    for (int cpu = *first; cpu < *last; cpu += kBits - (cpu % kBits)) {  // a word at a time
      const bool ends_here = word_of(cpu) == word_of(*last);
      set.words_[word_of(cpu)] |= (ends_here ? bit_of(*last) : 0) - bit_of(cpu);
    }
  }
  return set;
}

Result<CpuSet> CpuSet::parse_mask(std::string_view text) {
  CpuSet set;
  int first = 0;
  const auto groups = split(trim(text), ',');
  for (const std::string_view group : std::views::reverse(groups)) {
    for (std::size_t i = 0; i < std::max<std::size_t>(group.size(), 1); ++i) {
      unsigned digit = 0;
      const char* end = group.data() + group.size() - i;
      const int lowest = first + (4 * static_cast<int>(i));
      if (group.empty() || std::from_chars(end - 1, end, digit, 16).ptr != end ||
          lowest >= kLimit) {
        return fail("{} is not a CPU mask; write one like ff,ffffffff", excerpt(trim(text)));
      }
      for (; digit != 0; digit &= digit - 1) {
        set.add(lowest + std::countr_zero(digit));
      }
    }
    first += kMaskGroupBits;
  }
  return set;
}

std::string CpuSet::mask() const {
  std::vector<std::uint32_t> groups(1);
  for (const int cpu : *this) {
    groups.resize(std::max<std::size_t>(groups.size(), (cpu / kMaskGroupBits) + 1));
    groups.back() |= 1U << static_cast<unsigned>(cpu % kMaskGroupBits);
  }
  std::string text;
  for (const std::uint32_t group : std::views::reverse(groups)) {
    text += text.empty() ? fmt::format("{:x}", group) : fmt::format(",{:08x}", group);
  }
  return text;
}

void CpuSet::add(int cpu) {
  words_.resize(std::max(words_.size(), word_of(cpu) + 1));
  words_[word_of(cpu)] |= bit_of(cpu);
}

bool CpuSet::contains(int cpu) const {
  return cpu >= 0 && word_of(cpu) < words_.size() && (words_[word_of(cpu)] & bit_of(cpu)) != 0;
}

int CpuSet::size() const {
  int count = 0;
  for (const std::uint64_t word : words_) {
    count += std::popcount(word);
  }
  return count;
}

std::string CpuSet::str() const {
  std::vector<std::string> spans;
  for (int first = first_from(0); first < kLimit;) {
    int last = first;
    while (contains(last + 1)) {
      ++last;
    }
    spans.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
    first = first_from(last + 1);
  }
  return join(spans, ",");
}

std::string CpuSet::phrase() const {
  return empty() ? "no CPU" : fmt::format("CPU{} {}", size() == 1 ? "" : "s", str());
}

CpuSet& CpuSet::operator|=(const CpuSet& other) {
  words_.resize(std::max(words_.size(), other.words_.size()));
  for (std::size_t i = 0; i < other.words_.size(); ++i) {
    words_[i] |= other.words_[i];
  }
  return *this;
}

CpuSet& CpuSet::operator&=(const CpuSet& other) {
  words_.resize(std::min(words_.size(), other.words_.size()));
  for (std::size_t i = 0; i < words_.size(); ++i) {
    words_[i] &= other.words_[i];
  }
  drop_empty_words();
  return *this;
}

CpuSet& CpuSet::operator-=(const CpuSet& other) {
  for (std::size_t i = 0; i < std::min(words_.size(), other.words_.size()); ++i) {
    words_[i] &= ~other.words_[i];
  }
  drop_empty_words();
  return *this;
}

int CpuSet::first_from(int cpu) const {
  std::uint64_t wanted = ~(bit_of(cpu) - 1);
  for (std::size_t i = word_of(cpu); i < words_.size(); ++i, wanted = ~std::uint64_t{0}) {
    if ((words_[i] & wanted) != 0) {
      return (static_cast<int>(i) * kBits) + std::countr_zero(words_[i] & wanted);
    }
  }
  return kLimit;
}

void CpuSet::drop_empty_words() {
  while (!words_.empty() && words_.back() == 0) {
    words_.pop_back();
  }
}

bool CpuSet::covers(const CpuSet& other) const {
  return other.words_.size() <= words_.size() &&
         std::equal(other.words_.begin(), other.words_.end(), words_.begin(),
                    [](std::uint64_t theirs, std::uint64_t ours) { return (theirs & ~ours) == 0; });
}

bool CpuSet::intersects(const CpuSet& other) const {
  const auto are_disjoint = [](std::uint64_t ours, std::uint64_t theirs) {
    return (ours & theirs) == 0;
  };
  const auto [ours, theirs] = std::ranges::mismatch(words_, other.words_, are_disjoint);
  return ours != words_.end() && theirs != other.words_.end();
}

}  // namespace cpuwarden
