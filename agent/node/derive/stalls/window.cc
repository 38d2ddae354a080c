#include "agent/node/derive/stalls/window.h"

#include <algorithm>

namespace cpuwarden {
namespace {

constexpr std::size_t kMostInAPart = 16;
constexpr std::size_t kMostInTheWindow = 5;
constexpr Duration kShortestPart = 2s;  // scrapes would otherwise decide how many there are

}  // namespace

void StallWindow::add(const StallReading& reading, Instant now) {
  pod_uid_ = reading.pod_uid;
  if (parts_.empty() || parts_.back().span >= kShortestPart) {
    parts_.emplace_back();
  }
  Part& part = parts_.back();
  part.end = now;
  part.span += reading.span;
  part.taken_by_tasks += reading.causes.at(std::to_underlying(Cause::kTask)).time;
  for (const CulpritTime& time : reading.culprits) {
    if (time.is_allowed ||
        (time.culprit.cause == Cause::kTask && time.culprit.by == UsedBy::kIdle)) {
      part.taken_by_tasks -= time.total;
    }
    if (!time.is_allowed) {
      add_time(time, part.culprits);
    }
  }
  keep_largest(kMostInAPart, part.culprits);

  const auto offer = [&](const Stall& stall) {
    if (reading.is_allowed(stall.culprit)) {
      return;
    }
    while (!worst_.empty() && worst_.back().second.length <= stall.length) {
      worst_.pop_back();
    }
    if (worst_.empty() || now - worst_.back().first >= kShortestPart) {
      worst_.emplace_back(now, stall);
    }
  };
  std::ranges::for_each(reading.stalls, offer);
  unbooked_.reset();
  if (reading.ongoing) {
    offer(*reading.ongoing);
    unbooked_ = {.culprit = reading.ongoing->culprit,
                 .cpus = {reading.cpu},
                 .total = std::min(reading.unbooked, kStallWindow)};
  }

  while (now - parts_.front().end >= kStallWindow) {
    parts_.pop_front();
  }
  while (!worst_.empty() && now - worst_.front().first >= kWorstStallWindow) {
    worst_.pop_front();
  }
}

RecentStalls StallWindow::recent() const {
  RecentStalls recent{.pod_uid = pod_uid_};
  for (const Part& part : parts_) {
    recent.recorded += part.span;
    recent.taken_by_tasks += part.taken_by_tasks;
    for (const CulpritTime& time : part.culprits) {
      add_time(time, recent.culprits);
    }
  }
  if (unbooked_) {
    add_time(*unbooked_, recent.culprits);
  }
  keep_largest(kMostInTheWindow, recent.culprits);
  if (!worst_.empty()) {
    recent.worst = worst_.front().second;
  }
  return recent;
}

}  // namespace cpuwarden
