#include "agent/history/coarsening.h"

#include <algorithm>
#include <span>

#include "agent/base/lookup.h"
#include "agent/history/open_minute.h"
#include "agent/io/file.h"

namespace cpuwarden {
namespace {

constexpr int kPackingLevel = 6;
constexpr std::size_t kBlockBytes = kMebibyte;

struct Grain {
  Duration window;  // which becomes one block of each type
  Duration stall_span;
  std::size_t stalls;  // of a pod in that span
  std::size_t waits;   // of a pod in the window
};

// By Coarseness. What is packed as written only changes its format.
constexpr auto kGrains = std::to_array<Grain>(
    {{15min, 15min, 0, 0}, {15min, 1min, 3, 3}, {15min, 15min, 3, 1}, {1h, 1h, 1, 0}});

WallTime start_of(Duration span, WallTime time) { return time - (time.time_since_epoch() % span); }

Duration loss_in(const PodStalls& stalls) { return stalls.stalled + stalls.stolen; }
Duration loss_in(const PodWaits& waits) { return waits.waited(); }
Duration loss_in(const OpenFinding& /*finding*/) { return 0s; }

template <typename Record>
void add_sum(std::span<const Record> records, Blocks& blocks) {
  Record sum;
  for (const Record& record : records) {
    sum += record;
  }
  if (!records.empty()) {
    add_record(std::move(sum), blocks);
  }
}

// An average would hide a bad minute, so one that stands out keeps its own record.
template <typename Record>
void add_merged(std::span<const Record> minutes, Blocks& blocks) {
  constexpr Duration kWorthAMinute = 100ms;
  constexpr int kTimesTheUsual = 4;
  std::vector<Duration> losses;
  std::ranges::transform(minutes, std::back_inserter(losses),
                         [](auto& one) { return loss_in(one); });
  std::ranges::sort(losses);
  const Duration usual =
      std::max(kWorthAMinute, kTimesTheUsual * losses.at((losses.size() - 1) / 2));
  std::size_t start = 0;
  for (std::size_t at = 0; at < minutes.size(); ++at) {
    if (loss_in(minutes[at]) > usual) {
      add_sum(minutes.subspan(start, at - start), blocks);
      add_record(minutes[at], blocks);
      start = at + 1;
    }
  }
  add_sum(minutes.subspan(start), blocks);
}

struct Window {
  Blocks copied;
  std::map<PodName, std::vector<PodStalls>> stall_totals;
  std::map<PodName, std::vector<PodWaits>> wait_totals;
  std::map<std::string, std::vector<OpenFinding>> findings;
  std::map<WallTime, Longest> stalls;  // by the start of their span
  std::optional<Longest> long_waits;
};

class Coarsener {
 public:
  explicit Coarsener(Coarseness coarseness)
      : coarseness_(coarseness), grain_(kGrains.at(std::to_underlying(coarseness))) {}

  void take(char type, std::string_view json) {
    const auto document = Document::parse(json);
    if (!document) {
      return;
    }
    const Json record = document->root();
    const bool is_span = type == kTotalsRecord || type == kWaitsRecord || type == kFindingRecord;
    const TimeRange range = type == kTotalsRecord ? from_history<PodStalls>(record).range
                                                  : from_history<Timed>(record).range;
    Window& window = window_at(is_span ? range.since + (range.length() / 2) : range.until);
    const auto offer = [&](Longest& longest) {
      longest.offer(from_history<PodName>(record), range, [&] { return std::string(json); });
    };
    if (coarseness_ == Coarseness::kAsWritten || type == kEventRecord ||
        (type == kDemandRecord && coarseness_ != Coarseness::kHighlights) ||
        (coarseness_ == Coarseness::kMinutes && is_span && type != kTotalsRecord)) {
      window.copied.add(type, range, json);
    } else if (type == kStallRecord) {
      offer(window.stalls.try_emplace(start_of(grain_.stall_span, range.until), grain_.stalls)
                .first->second);
    } else if (type == kLongWaitRecord) {
      offer(window.long_waits ? *window.long_waits : window.long_waits.emplace(grain_.waits));
    } else if (coarseness_ != Coarseness::kHighlights) {
      add_totals(type, record, window);
    }
    if (window.copied.bytes() > kBlockBytes) {
      file_ += std::exchange(window.copied, {})
                   .packed(coarseness_ == Coarseness::kAsWritten ? 1 : kPackingLevel);
    }
  }

  std::string finish() && {
    for (auto& [start, window] : windows_) {
      pack(window);
    }
    return std::move(file_);
  }

 private:
  // When any record was.
  struct Timed {
    TimeRange range;

    friend void describe(Wire& wire, Timed& timed) {
      Duration length{};
      WallTime since;
      wire.field("time", since).field("seconds", length);
      timed.range = {since, since + std::min<Duration>(length, 24h * 365)};
      wire.field("until", timed.range.until);
    }
  };

  static void add_totals(char type, Json record, Window& window) {
    if (type == kTotalsRecord) {
      window.stall_totals[from_history<PodName>(record)].push_back(from_history<PodStalls>(record));
    } else if (type == kWaitsRecord) {
      window.wait_totals[from_history<PodName>(record)].push_back(from_history<PodWaits>(record));
    } else if (type == kFindingRecord) {
      window.findings[record["id"].text()].push_back(from_history<OpenFinding>(record));
    }
  }

  // Records come nearly in the order of time, so two windows are enough to hold.
  Window& window_at(WallTime time) {
    const WallTime start = start_of(grain_.window, time);
    if (!windows_.contains(start) && windows_.size() >= 2) {
      const bool goes_back = start < windows_.begin()->first;
      const auto furthest = goes_back ? std::prev(windows_.end()) : windows_.begin();
      pack(furthest->second);
      windows_.erase(furthest);
    }
    return windows_[start];
  }

  static void count_dropped(WallTime since, const Longest& longest, Window& window) {
    for (const auto& [pod, count] : longest.dropped()) {
      if (auto* totals = find_in(window.stall_totals, pod)) {
        const auto own = std::ranges::find_if(
            *totals, [&](const PodStalls& one) { return one.range.until > since; });
        (own != totals->end() ? *own : totals->back()).dropped += count;
      }
    }
  }

  void pack(Window& window) {
    Blocks& blocks = window.copied;
    for (const auto& [since, longest] : window.stalls) {
      longest.add_to(kStallRecord, blocks);
      count_dropped(since, longest, window);
    }
    if (window.long_waits) {
      window.long_waits->add_to(kLongWaitRecord, blocks);
    }
    const auto add = [&]<typename Record>(const std::vector<Record>& minutes) {
      if (coarseness_ == Coarseness::kQuarters) {
        add_merged<Record>(minutes, blocks);
      } else {
        std::ranges::for_each(minutes, [&](const Record& one) { add_record(one, blocks); });
      }
    };
    std::ranges::for_each(window.stall_totals, add,
                          [](auto& entry) -> auto& { return entry.second; });
    std::ranges::for_each(window.wait_totals, add,
                          [](auto& entry) -> auto& { return entry.second; });
    std::ranges::for_each(window.findings, add, [](auto& entry) -> auto& { return entry.second; });
    file_ += blocks.packed(kPackingLevel);
  }

  Coarseness coarseness_;
  Grain grain_;
  std::map<WallTime, Window> windows_;
  std::string file_;
};

}  // namespace

std::string coarsen(const std::string& folder, const Segment& segment, Coarseness coarseness) {
  Coarsener coarsener(coarseness);
  read_segment(folder, segment, {}, std::bind_front(&Coarsener::take, &coarsener));
  return std::move(coarsener).finish();
}

}  // namespace cpuwarden
