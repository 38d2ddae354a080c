#include "agent/history/history_store.h"

#include <algorithm>
#include <cmath>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/log.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kCulpritsOfAMinute = 6;
constexpr Duration kWorthAMinute = 1ms;
constexpr Duration kRetryWrites = 4s;

}  // namespace

HistoryStore::HistoryStore(const std::string& folder, std::size_t most_bytes)
    : folders_{folder, folder + "/waits"},
      files_{{{folders_[kStallsAndEvents], most_bytes}, {folders_[kWaits], most_bytes / 2}}} {}

HistoryStore::~HistoryStore() {
  writer_.finish();
  end_minute();
  write();
}

bool HistoryStore::queue(WallTime end, char type, const JsonObject& json) {
  std::string& waiting = waiting_[type == kWaitsRecord ? kWaits : kStallsAndEvents];
  // The second half is kept for events and totals, which are rarer than stalls and say more.
  if (waiting.size() >= kMostWaitingBytes / (type == kStallRecord ? 2 : 1)) {
    ++dropped_;
    return false;
  }
  waiting += format_log_line({end, type, json.str()});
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
  const auto waiting_bytes = [&] {
    return waiting_[kStallsAndEvents].size() + waiting_[kWaits].size();
  };
  const std::size_t waited = waiting_bytes();
  std::map<PodName, std::vector<const Stall*>> stalls;
  for (const StallReading& reading : readings) {
    std::erase_if(unwritten_.ongoing, [&](const Stall& stall) { return stall.cpu == reading.cpu; });
    OpenMinute& open =
        unwritten_.minutes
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
    if (const std::optional<Stall>& ongoing = reading.ongoing) {
      unwritten_.ongoing.push_back(*ongoing);
    }
  }
  for (auto& [pod, own] : stalls) {
    add_stalls(std::move(own), unwritten_.minutes.at(pod).totals, now.monotonic);
  }
  if (const WallTime minute = std::chrono::floor<std::chrono::minutes>(now.wall);
      std::exchange(minute_, minute) != minute) {
    end_minute();
    // A CPU that has lost its owner has no more readings.
    std::erase_if(unwritten_.ongoing,
                  [&](const Stall& stall) { return stall.time + stall.length < now.wall - 30s; });
    std::erase_if(full_at_, [&](const auto& bucket) { return bucket.second <= now.monotonic; });
  }
  if (is_writable_ ? waiting_bytes() > waited : now.monotonic - retried_at_ >= kRetryWrites) {
    retried_at_ = now.monotonic;
    write_soon();
  }
}

void HistoryStore::add(const WaitReadings& readings, Now now) {
  const std::scoped_lock lock(mutex_);
  for (const auto& reading : readings) {
    unwritten_.waits_read_at = now.wall - (now.monotonic - reading->end);
    add_by_pod(*reading, unwritten_.waits_read_at - reading->span, unwritten_.waits);
  }
}

void HistoryStore::add_steal(const PodName& pod, Duration time) {
  const std::scoped_lock lock(mutex_);
  if (OpenMinute* open = find_in(unwritten_.minutes, pod)) {
    open->totals.stolen += time;
  }
}

void HistoryStore::end_minute() {
  for (auto& [pod, open] : std::exchange(unwritten_.minutes, {})) {
    keep_largest(kCulpritsOfAMinute, open.totals.culprits);
    queue(open.end, kTotalsRecord, to_wire(open.totals));
  }
  for (auto& [pod, waits] : std::exchange(unwritten_.waits, {})) {
    waits.recorded = unwritten_.waits_read_at - waits.time;
    waits.keep_largest(kCulpritsOfAMinute);
    std::erase_if(waits.culprits,
                  [&](const Blame& blame) { return blame.time < waits.waited() / 500; });
    if (waits.ran + waits.waited() >= kWorthAMinute) {
      queue(unwritten_.waits_read_at, kWaitsRecord, to_wire(waits));
    }
  }
}

void HistoryStore::write_soon() {
  writer_.post([this] { write(); });
}

void HistoryStore::write() {
  const std::scoped_lock files_lock(files_mutex_);
  Status written;
  for (const Part part : {kWaits, kStallsAndEvents}) {
    std::unique_lock lock(mutex_);
    std::string lines = waiting_[part];
    const std::size_t size = lines.size();
    lock.unlock();
    const Status own = files_[part].append(lines, part == kWaits ? 0 : files_[kWaits].bytes());
    written = own ? written : own;
    lock.lock();
    waiting_[part].erase(0, size - lines.size());
    waiting_[part].shrink_to_fit();
  }
  if (is_writable_.exchange(written.has_value()) && !written) {
    log::warn("the history waits in memory; --path.state must be a writable folder with free space",
              {{"cause", written.error().message}});
  }
}

std::string HistoryStore::Unwritten::lines(Part part) const {
  std::string text;
  if (part == kWaits) {
    for (auto [pod, own] : waits) {
      own.recorded = waits_read_at - own.time;
      text += format_log_line({waits_read_at, kWaitsRecord, to_wire(own).str()});
    }
    return text;
  }
  for (const Stall& stall : ongoing) {
    text += format_log_line({stall.time + stall.length, kStallRecord, to_wire(stall).str()});
  }
  for (const auto& [pod, open] : minutes) {
    text += format_log_line({open.end, kTotalsRecord, to_wire(open.totals).str()});
  }
  return text;
}

LogSource HistoryStore::log(Part part) {
  return [this, part](WallTime since, const std::function<void(const LogEntry&)>& visit) {
    const std::scoped_lock files_lock(files_mutex_);
    const std::size_t damaged = read_log(folders_[part], since, visit);
    std::unique_lock lock(mutex_);
    std::string lines = waiting_[part];
    const Unwritten unwritten = unwritten_;
    lock.unlock();
    lines += unwritten.lines(part);
    for (const std::string_view line : split(lines, '\n')) {
      if (const auto entry = parse_log_line(line)) {
        visit(*entry);
      }
    }
    return damaged;
  };
}

std::optional<WallTime> HistoryStore::start(Part part) {
  const std::scoped_lock files_lock(files_mutex_);
  if (const auto start = start_of_log(folders_[part])) {
    return start;
  }
  const std::scoped_lock lock(mutex_);
  const std::string_view waiting = waiting_[part];
  const auto first = parse_log_line(waiting.substr(0, waiting.find('\n')));
  return first ? std::optional(first->time) : std::nullopt;
}

}  // namespace cpuwarden
