#include "agent/history/history_store.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/io/log.h"

namespace cpuwarden {
namespace {

constexpr Duration kRetryWrites = 4s;
constexpr Duration kLateReading = 2s;

// A minute is read a moment after it ends.
TimeRange on_the_minute(TimeRange range) {
  const auto snapped = [](WallTime time) {
    const WallTime minute = std::chrono::round<std::chrono::minutes>(time);
    return std::chrono::abs(time - minute) < 100ms ? minute : time;
  };
  return {snapped(range.since), snapped(range.until)};
}

}  // namespace

HistoryStore::~HistoryStore() {
  is_stopping_ = true;
  writer_.finish();
  end_minutes_but({});
  write();
  files_.close();
}

OpenMinute& HistoryStore::minute_at(WallTime time) {
  return minutes_[std::chrono::floor<std::chrono::minutes>(time)];
}

void HistoryStore::add(const std::vector<HistoryEvent>& events) {
  const std::scoped_lock lock(mutex_);
  for (const HistoryEvent& event : events) {
    if (waiting_.bytes() < kMostWaitingBytes) {
      waiting_.add(kEventRecord, {event.time, event.time}, to_wire(event).str());
    } else {
      ++dropped_;
    }
  }
  if (!events.empty()) {
    write_soon();
  }
}

// A CPU without a tick books a stall only at its end, which may be minutes after its time was lost.
bool HistoryStore::add_reading(StallReading reading) {
  const auto book = [&](const CulpritTime& time) {
    add_time(time, reading.culprits);
    reading.causes.at(std::to_underlying(time.culprit.cause)).time += time.total;
  };
  const auto ahead = booked_ahead_.extract(reading.cpu);
  ongoing_.erase(reading.cpu);
  if (reading.ongoing) {
    ongoing_[reading.cpu] = *reading.ongoing;
    book(booked_ahead_[reading.cpu] = {reading.ongoing->culprit, {reading.cpu}, reading.unbooked});
  }
  if (ahead) {
    CulpritTime back = ahead.mapped();
    const auto same = std::ranges::find(reading.culprits, back.culprit, &CulpritTime::culprit);
    back.total = same != reading.culprits.end() ? -std::min(back.total, same->total) : 0s;
    book(back);
    std::erase_if(reading.culprits, [](const CulpritTime& time) { return time.total == 0s; });
  }
  return minute_at(reading.end - (reading.span / 2))
      .add(reading, on_the_minute({reading.end - reading.span, reading.end}));
}

void HistoryStore::add(const LostTimeReadings& readings, Now now) {
  const std::scoped_lock lock(mutex_);
  const std::size_t waited = waiting_.bytes();
  const bool has_new_stalls =
      std::ranges::count_if(readings.stalls, std::bind_front(&HistoryStore::add_reading, this)) > 0;
  for (const auto& reading : readings.waits) {
    const WallTime end = now.wall - (now.monotonic - reading->end);
    minute_at(end - (reading->span / 2)).add(*reading, on_the_minute({end - reading->span, end}));
  }
  for (const Stall& wait : readings.long_waits) {
    minute_at(wait.range().until).add_long_wait(wait);
  }
  for (const ContainerDemand& demand : readings.demands) {
    hours_.add(demand);
  }
  end_minutes_but({now.wall - 1min - kLateReading, now.wall});
  // A CPU that has lost its owner has no more readings.
  std::erase_if(ongoing_,
                [&](const auto& cpu) { return cpu.second.range().until < now.wall - 30s; });
  std::erase_if(booked_ahead_, [&](const auto& cpu) { return !ongoing_.contains(cpu.first); });
  if (is_writable_ ? has_new_stalls || waiting_.bytes() > waited
                   : now.monotonic - retried_at_ >= kRetryWrites) {
    retried_at_ = now.monotonic;
    write_soon();
  }
}

void HistoryStore::add(const std::vector<OpenFinding>& findings) {
  const std::scoped_lock lock(mutex_);
  for (const OpenFinding& finding : findings) {
    minute_at(finding.range.until).add(finding);
  }
}

void HistoryStore::add_steal(const PodName& pod, Duration time, WallTime at) {
  const std::scoped_lock lock(mutex_);
  minute_at(at).add_steal(pod, time);
}

void HistoryStore::end_minutes_but(TimeRange recent) {
  std::erase_if(minutes_, [&](const auto& entry) {
    const auto& [start, minute] = entry;
    if (!(recent & TimeRange{start, start}).empty()) {
      return false;
    }
    // The second half is kept for events, which are rarer and say more.
    if (waiting_.bytes() < kMostWaitingBytes / 2) {
      minute.add_to(waiting_);
    } else {
      ++dropped_;
    }
    dropped_ += minute.dropped_stalls();
    return true;
  });
  Blocks ended;
  hours_.end_all_but(recent, ended);
  if (waiting_.bytes() < kMostWaitingBytes / 2) {
    waiting_.add(ended);
  }
}

void HistoryStore::write_soon() {
  ++writes_due_;
  const bool is_posted = writer_.post([this] {
    write();
    // The lock is given up between the steps, so that a search gets its turn.
    for (bool needs_more = true; needs_more && !is_stopping_;) {
      const std::scoped_lock files_lock(files_mutex_);
      needs_more = files_.make_room();
      given_up_ = files_.given_up();
    }
    --writes_due_;
  });
  writes_due_ -= is_posted ? 0 : 1;
}

// The longest stalls so far are written as a draft, so that a crash does not cost them.
void HistoryStore::write() {
  const std::scoped_lock files_lock(files_mutex_);
  std::unique_lock lock(mutex_);
  Blocks blocks = std::exchange(waiting_, {});
  Blocks draft;
  for (const auto& [start, minute] : minutes_) {
    minute.add_stalls_to(draft);
  }
  lock.unlock();
  const Status written = blocks.empty() && draft.empty() ? Status{} : files_.append(blocks, draft);
  given_up_ = files_.given_up();
  lock.lock();
  failure_ = written ? "" : written.error().message;
  if (!written) {
    blocks.add(waiting_);
    waiting_ = std::move(blocks);
  }
  if (is_writable_.exchange(written.has_value()) && !written) {
    log::warn("the history waits in memory; --path.state must be a writable folder with free space",
              {{"cause", failure_}});
  }
}

HistoryReader HistoryStore::reader(std::string_view types) {
  std::unique_lock files_lock(files_mutex_);
  HistoryReader reader{folder_, files_.segments()};
  std::unique_lock lock(mutex_);
  files_lock.unlock();
  reader.unwritten = waiting_;
  const std::map<WallTime, OpenMinute> minutes = minutes_;
  const std::map<int, Stall> ongoing = ongoing_;
  const OpenHours hours = types.contains(kDemandRecord) ? hours_ : OpenHours();
  lock.unlock();
  hours.add_to(reader.unwritten);
  for (const auto& [start, minute] : minutes) {
    minute.add_to(reader.unwritten, types);
  }
  for (const auto& [cpu, stall] : ongoing) {
    reader.unwritten.add(kStallRecord, stall.range(), to_wire(stall).str());
  }
  return reader;
}

std::map<ContainerName, Quantity> HistoryStore::needed_limits(const Usage& usage) {
  const std::scoped_lock lock(mutex_);
  std::map<ContainerName, Quantity> limits;
  for (const auto& [name, time] : usage.containers) {
    if (const auto limit = hours_.needed_limit(name)) {
      limits.emplace_hint(limits.end(), name, *limit);
    }
  }
  return limits;
}

std::string HistoryStore::trouble() {
  const std::scoped_lock lock(mutex_);
  if (!failure_.empty()) {
    return "new records wait in memory, and are lost at a restart: " + failure_;
  }
  return given_up_ == 0
             ? ""
             : fmt::format("the disk has been full, so the oldest {} gave way to new records",
                           counted(given_up_, "file"));
}

}  // namespace cpuwarden
