#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "agent/history/search.h"
#include "agent/io/task_thread.h"

namespace cpuwarden {

inline std::string history_folder(const std::string& state_folder) {
  return state_folder + "/history";
}

// The history of a running agent. Records wait in memory for a thread of its own to write them, so
// a slow or full disk holds up no caller. They can be found while they wait.
class HistoryStore {
 public:
  static constexpr std::size_t kMostWaitingBytes = std::size_t{512} * 1024;
  // Of one pod's stalls, the longest of each reading is always kept. The others are kept within
  // this rate, for each power of ten of their length, so that short ones can't crowd out long ones.
  static constexpr int kBurst = 128;
  static constexpr Duration kRefill = 10s;

  // Every pod has waits, so they have files of their own, and at most half of the space.
  enum Part : std::uint8_t { kStallsAndEvents, kWaits };

  HistoryStore(const std::string& folder, std::size_t most_bytes);
  HistoryStore(const HistoryStore&) = delete;
  HistoryStore& operator=(const HistoryStore&) = delete;
  ~HistoryStore();

  void add(const std::vector<HistoryEvent>& events);
  // Must run regularly, even with no readings, to end each minute and retry failed writes.
  void add(const std::vector<StallReading>& readings, Now now);
  // Must come before the stalls of the same moment, which end the minute.
  void add(const WaitReadings& readings, Now now);
  void add_steal(const PodName& pod, Duration time);

  // Any thread may search the log, and call the functions below.
  [[nodiscard]] LogSource log(Part part = kStallsAndEvents);
  [[nodiscard]] std::optional<WallTime> start(Part part = kStallsAndEvents);
  [[nodiscard]] bool is_writable() const { return is_writable_; }
  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }

 private:
  struct OpenMinute {
    PodStalls totals;
    WallTime end;
  };

  // What has not ended yet. It can be found all the same.
  struct Unwritten {
    std::map<PodName, OpenMinute> minutes;
    std::vector<Stall> ongoing;
    std::map<PodName, PodWaits> waits;
    WallTime waits_read_at;

    [[nodiscard]] std::string lines(Part part) const;
  };

  bool queue(WallTime end, char type, const JsonObject& json);
  void add_stalls(std::vector<const Stall*> stalls, PodStalls& totals, Instant now);
  void end_minute();
  void write_soon();
  void write();

  std::array<std::string, 2> folders_;  // by Part, as are the files and what waits for them
  std::atomic<bool> is_writable_ = true;
  std::atomic<std::uint64_t> dropped_ = 0;

  std::mutex files_mutex_;  // taken before the other one
  std::array<SegmentLog, 2> files_;

  std::mutex mutex_;
  std::array<std::string, 2> waiting_;
  Unwritten unwritten_;

  WallTime minute_;
  Instant retried_at_;
  std::map<std::pair<PodName, int>, Instant> full_at_;  // token buckets, by the digits of a length
  TaskThread writer_{1};
};

}  // namespace cpuwarden
