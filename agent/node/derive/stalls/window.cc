#include "agent/node/derive/stalls/window.h"

#include <algorithm>

namespace cpuwarden {
namespace {

constexpr std::size_t kMostInAPart = 16;
constexpr std::size_t kMostInTheWindow = 5;
constexpr std::size_t kMostLongStalls = 48;
constexpr Duration kShortestPart = 2s;  // scrapes would otherwise decide how many there are

}  // namespace

void StallWindow::offer(const Stall& stall, Instant at) {
  const auto is_same = [&](const Seen& seen) { return seen.stall.culprit == stall.culprit; };
  std::erase_if(longest_, [&](const Seen& seen) {
    return is_same(seen) && seen.stall.length <= stall.length;
  });
  if (stall.culprit.is_allowed || std::ranges::any_of(longest_, [&](const Seen& seen) {
        return is_same(seen) && at - seen.at < kShortestPart;
      })) {
    return;
  }
  // Every report has a copy, so the flight recorder's part is left to the history.
  longest_.push_back({at,
                      {stall.time, stall.length, stall.cpu, stall.pod, stall.container,
                       stall.culprit, stall.is_ongoing}});
  if (longest_.size() > kMostLongStalls) {
    longest_.erase(
        std::ranges::min_element(longest_, {}, [](const Seen& seen) { return seen.stall.length; }));
  }
}

void StallWindow::expire(Instant now) {
  std::erase_if(parts_, [&](const Part& part) { return now - part.end >= kStallWindow; });
  std::erase_if(longest_, [&](const Seen& seen) { return now - seen.at >= kWorstStallWindow; });
}

void StallWindow::add(const StallReading& reading, Instant now) {
  pod_uid_ = reading.pod_uid;
  if (parts_.empty() || parts_.back().span >= kShortestPart) {
    parts_.emplace_back();
  }
  Part& part = parts_.back();
  part.end = now;
  part.span += reading.span;
  for (const CulpritTime& time : reading.culprits) {
    if (!time.culprit.is_allowed) {
      add_time(time, part.culprits);
    }
  }
  keep_largest(kMostInAPart, part.culprits);
  for (const Stall& stall : reading.stalls) {
    offer(stall, now);
  }
  unbooked_.reset();
  if (reading.ongoing && !reading.ongoing->culprit.is_allowed) {
    offer(*reading.ongoing, now);
    unbooked_ = {.culprit = reading.ongoing->culprit,
                 .cpus = {reading.cpu},
                 .total = std::min(reading.unbooked, kStallWindow)};
  }
  expire(now);
}

void StallWindow::restore(int cpu, const std::string& pod_uid, const std::vector<PodStalls>& totals,
                          const std::vector<Stall>& stalls, Now now) {
  const auto instant_of = [&](WallTime time) {
    return now.monotonic - std::max<Duration>(now.wall - time, 0s);
  };
  pod_uid_ = pod_uid;
  for (const PodStalls& minute : totals) {
    if (minute.pod_uid != pod_uid || !minute.cpus.contains(cpu)) {
      continue;
    }
    Part& part = parts_.emplace_back(
        Part{instant_of(minute.range.until), minute.recorded / minute.cpus.size()});
    for (const CulpritTime& time : minute.culprits) {
      if (time.cpus.contains(cpu) && !time.culprit.is_allowed) {
        part.culprits.push_back({time.culprit, {cpu}, time.most_on_a_cpu(), time.stalls});
      }
    }
  }
  for (const Stall& stall : stalls) {
    if (stall.pod_uid == pod_uid && stall.cpu == cpu) {
      offer(stall, instant_of(stall.range().until));
    }
  }
  expire(now.monotonic);
}

RecentStalls StallWindow::recent() const {
  RecentStalls recent{.pod_uid = pod_uid_};
  for (const Part& part : parts_) {
    recent.recorded += part.span;
    for (const CulpritTime& time : part.culprits) {
      add_time(time, recent.culprits);
    }
  }
  if (unbooked_) {
    add_time(*unbooked_, recent.culprits);
  }
  keep_largest(kMostInTheWindow, recent.culprits);
  for (const auto& [at, stall] : longest_) {
    if (std::ranges::count(recent.longest, stall.culprit, &Stall::culprit) == 0) {
      recent.longest.push_back(stall);
    }
  }
  std::ranges::sort(recent.longest, std::greater{}, &Stall::length);
  recent.longest.resize(std::min(recent.longest.size(), 2 * kMostInTheWindow));
  return recent;
}

}  // namespace cpuwarden
