#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "agent/history/open_hours.h"
#include "agent/history/open_minute.h"
#include "agent/history/segment_log.h"
#include "agent/io/task_thread.h"

namespace cpuwarden {

inline std::string history_folder(const std::string& state_folder) {
  return state_folder + "/history";
}

// The history of a running agent. Records wait in memory for a thread of its own to write them, so
// a slow or full disk holds up no caller. They can be found while they wait.
class HistoryStore {
 public:
  static constexpr std::size_t kMostWaitingBytes = std::size_t{2} * 1024 * 1024;

  HistoryStore(const std::string& folder, std::size_t most_bytes)
      : folder_(folder), files_(folder, most_bytes) {}
  HistoryStore(const HistoryStore&) = delete;
  HistoryStore& operator=(const HistoryStore&) = delete;
  ~HistoryStore();

  void add(const std::vector<HistoryEvent>& events);
  // Must run regularly, even with no readings, to end each minute and retry failed writes.
  void add(const LostTimeReadings& readings, Now now);
  void add(const std::vector<OpenFinding>& findings);
  void add_steal(const PodName& pod, Duration time, WallTime at);

  // Any thread may call the functions below.

  // Of the minute under way, the reader has only the records of these types, or all if none is
  // given.
  [[nodiscard]] HistoryReader reader(std::string_view types = "");
  // Of those of these containers that have been followed in this hour or the last.
  [[nodiscard]] std::map<ContainerName, Quantity> needed_limits(const Usage& usage);
  // Why new records are lost, or old ones given up. Empty if all is well.
  [[nodiscard]] std::string trouble();
  [[nodiscard]] bool is_writable() const { return is_writable_; }
  [[nodiscard]] bool is_idle() const { return writes_due_ == 0; }
  [[nodiscard]] std::uint64_t given_up() const { return given_up_; }
  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }

 private:
  OpenMinute& minute_at(WallTime time);
  bool add_reading(StallReading reading);
  void end_minutes_but(TimeRange recent);
  void write_soon();
  void write();

  std::string folder_;
  std::atomic<bool> is_writable_ = true;
  std::atomic<bool> is_stopping_ = false;
  std::atomic<int> writes_due_ = 0;
  std::atomic<std::uint64_t> given_up_ = 0;
  std::atomic<std::uint64_t> dropped_ = 0;

  std::mutex files_mutex_;  // taken before the other one
  SegmentLog files_;

  std::mutex mutex_;
  Blocks waiting_;
  std::map<WallTime, OpenMinute> minutes_;
  OpenHours hours_;
  std::map<int, Stall> ongoing_;  // by CPU
  std::string failure_;

  std::map<int, CulpritTime> booked_ahead_;  // by CPU
  Instant retried_at_;
  TaskThread writer_{1};
};

}  // namespace cpuwarden
