#pragma once

#include <map>

#include "agent/history/longest.h"
#include "agent/history/records.h"

namespace cpuwarden {

// What has been read of one minute of the clock.
class OpenMinute {
 public:
  static constexpr std::size_t kStallsOfAPod = 64;
  static constexpr std::size_t kWaitsOfAPod = 3;

  // Returns whether the kept stalls have changed.
  bool add(const StallReading& reading, TimeRange range);
  void add(const WaitReading& reading, TimeRange range);
  void add_long_wait(const Stall& wait);
  void add_steal(const PodName& pod, Duration time);
  void add(const OpenFinding& finding);

  void add_stalls_to(Blocks& blocks) const { stalls_.add_to(kStallRecord, blocks); }
  // Only the records of these types, or all if none is given.
  void add_to(Blocks& blocks, std::string_view types = "") const;
  [[nodiscard]] std::uint64_t dropped_stalls() const;

 private:
  std::map<std::pair<PodName, int>, PodStalls> by_cpu_;
  std::map<PodName, PodWaits> waits_;
  std::map<PodName, Duration> queued_;
  std::map<PodName, Duration> stolen_;
  TimeRange waits_range_;
  Duration waits_recorded_{};
  Longest stalls_{kStallsOfAPod};
  Longest long_waits_{kWaitsOfAPod};
  std::map<std::string, OpenFinding> findings_;
};

// Each keeps the largest culprits, and four digits of each time, which halves the record's size.
void add_record(PodStalls stalls, Blocks& blocks);
void add_record(PodWaits waits, Blocks& blocks);
void add_record(ContainerDemand demand, Blocks& blocks);
void add_record(const OpenFinding& finding, Blocks& blocks);

}  // namespace cpuwarden
