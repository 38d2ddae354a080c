#include "agent/history/history_store.h"

#include <algorithm>
#include <cmath>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/log.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kCulpritsOfAMinute = 6;
constexpr Duration kRetryWrites = 4s;

}  // namespace

HistoryStore::HistoryStore(std::string folder, std::size_t most_bytes)
    : folder_(std::move(folder)), files_(folder_, most_bytes) {}

HistoryStore::~HistoryStore() {
  writer_.finish();
  end_minute();
  write();
}

bool HistoryStore::queue(WallTime end, char type, const JsonObject& json) {
  // The second half is kept for events and totals, which are rarer than stalls and say more.
  if (waiting_.size() >= kMostWaitingBytes / (type == kStallRecord ? 2 : 1)) {
    ++dropped_;
    return false;
  }
  waiting_ += format_log_line({end, type, json.str()});
  return true;
}

void HistoryStore::add(const std::vector<HistoryEvent>& events) {
  if (events.empty()) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  for (const HistoryEvent& event : events) {
    queue(event.time, kEventRecord, to_wire(event));
  }
  write_soon();
}

void HistoryStore::add_stalls(std::vector<const Stall*> stalls, PodStalls& totals, Instant now) {
  std::ranges::sort(stalls, std::greater{}, &Stall::length);
  for (const Stall* stall : stalls) {
    const int digits = static_cast<int>(std::log10(static_cast<double>(stall->length.count()) + 1));
    Instant& full_at = full_at_[{stall->pod, digits}];
    const Instant after = std::max(full_at, now) + kRefill;
    const bool has_token = after - now <= kBurst * kRefill;
    full_at = has_token ? after : full_at;
    if (!has_token && stall != stalls.front()) {
      ++dropped_;
      ++totals.dropped;
    } else if (!queue(stall->time + stall->length, kStallRecord, to_wire(*stall))) {
      ++totals.dropped;
    }
  }
}

void HistoryStore::add(const std::vector<StallReading>& readings, Now now) {
  const std::scoped_lock lock(mutex_);
  const std::size_t waited = waiting_.size();
  std::map<PodName, std::vector<const Stall*>> stalls;
  for (const StallReading& reading : readings) {
    OpenMinute& open =
        open_minutes_
            .try_emplace(reading.pod,
                         OpenMinute{{.time = now.wall - reading.span, .pod = reading.pod}})
            .first->second;
    open.end = now.wall;
    open.totals += {.cpus = {reading.cpu},
                    .recorded = reading.span,
                    .stalled = reading.total(),
                    .dropped = reading.dropped,
                    .culprits = reading.culprits};
    for (const Stall& stall : reading.stalls) {
      stalls[reading.pod].push_back(&stall);
    }
  }
  for (auto& [pod, own] : stalls) {
    add_stalls(std::move(own), open_minutes_.at(pod).totals, now.monotonic);
  }
  if (const WallTime minute = std::chrono::floor<std::chrono::minutes>(now.wall);
      std::exchange(minute_, minute) != minute) {
    end_minute();
    std::erase_if(full_at_, [&](const auto& bucket) { return bucket.second <= now.monotonic; });
  }
  if (is_writable_ ? waiting_.size() > waited : now.monotonic - retried_at_ >= kRetryWrites) {
    retried_at_ = now.monotonic;
    write_soon();
  }
}

void HistoryStore::add_steal(const PodName& pod, Duration time) {
  const std::scoped_lock lock(mutex_);
  if (OpenMinute* open = find_in(open_minutes_, pod)) {
    open->totals.stolen += time;
  }
}

void HistoryStore::end_minute() {
  for (auto& [pod, open] : std::exchange(open_minutes_, {})) {
    keep_largest(kCulpritsOfAMinute, open.totals.culprits);
    queue(open.end, kTotalsRecord, to_wire(open.totals));
  }
}

void HistoryStore::write_soon() {
  writer_.post([this] { write(); });
}

void HistoryStore::write() {
  const std::scoped_lock files_lock(files_mutex_);
  std::unique_lock lock(mutex_);
  std::string lines = waiting_;
  const std::size_t size = lines.size();
  lock.unlock();
  const Status written = files_.append(lines);
  lock.lock();
  waiting_.erase(0, size - lines.size());
  waiting_.shrink_to_fit();
  lock.unlock();
  if (is_writable_.exchange(written.has_value()) && !written) {
    log::warn("the history waits in memory; --path.state must be a writable folder with free space",
              {{"cause", written.error().message}});
  }
}

LogSource HistoryStore::log() {
  return [this](WallTime since, const std::function<void(const LogEntry&)>& visit) {
    const std::scoped_lock files_lock(files_mutex_);
    const std::size_t damaged = read_log(folder_, since, visit);
    std::unique_lock lock(mutex_);
    std::string lines = waiting_;
    const auto open_minutes = open_minutes_;
    lock.unlock();
    for (const auto& [pod, open] : open_minutes) {
      lines += format_log_line({open.end, kTotalsRecord, to_wire(open.totals).str()});
    }
    for (const std::string_view line : split(lines, '\n')) {
      if (const auto entry = parse_log_line(line)) {
        visit(*entry);
      }
    }
    return damaged;
  };
}

std::optional<WallTime> HistoryStore::start() {
  const std::scoped_lock files_lock(files_mutex_);
  if (const auto start = start_of_log(folder_)) {
    return start;
  }
  const std::scoped_lock lock(mutex_);
  const auto first = parse_log_line(std::string_view(waiting_).substr(0, waiting_.find('\n')));
  return first ? std::optional(first->time) : std::nullopt;
}

}  // namespace cpuwarden
