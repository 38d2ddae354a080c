#pragma once

#include <map>

#include "agent/node/derive/stalls/window.h"
#include "agent/report/report.h"
#include "agent/tracing/cpu_meter.h"
#include "agent/tracing/stalls/flight_recorder.h"
#include "agent/tracing/stalls/recorder_reader.h"

namespace cpuwarden {

// Tells the kernel programs whose stalls to record, and collects them under their names.
class StallRecorder {
 public:
  StallRecorder(const BpfPrograms& programs, const SlotTable& slots, FlightRecorder& flights,
                Duration threshold)
      : programs_(programs), slots_(slots), flights_(flights), threshold_(threshold) {}

  // Records the CPUs that the banks say are watched. `owners` has the UID of each exclusive CPU's
  // pod.
  void follow(const std::map<int, std::string>& owners, const Snapshot& snapshot);
  // What an earlier agent recorded in its last minutes. It goes to the owners that follow() finds.
  void restore(std::vector<PodStalls> totals, std::vector<Stall> stalls) {
    earlier_totals_ = std::move(totals);
    earlier_stalls_ = std::move(stalls);
  }
  // Must run at least once a period, and before the owners change.
  void read(const Snapshot& snapshot);
  void count_sibling_time(const std::vector<CpuMeter::Spent>& spent, const Snapshot& snapshot);

  // The readings made since the last call.
  std::vector<StallReading> take_readings() { return std::exchange(readings_, {}); }
  [[nodiscard]] StallState recent() const;
  void describe(Observation& observation) const;

 private:
  struct WatchedCpu {
    std::string pod_uid;
    PodName pod;
    std::string container;
    RecorderReader reader;
    Instant read_at;
    StallWindow window;
  };

  void attach_while_needed(bool has_owners, Instant now);
  StallReading name(int cpu, const WatchedCpu& watched, const RecorderGrowth& growth,
                    const Snapshot& snapshot, Now now);

  const BpfPrograms& programs_;
  const SlotTable& slots_;
  FlightRecorder& flights_;
  Duration threshold_;
  std::map<int, WatchedCpu> cpus_;
  StallCounter counter_;
  std::vector<StallReading> readings_;
  Instant last_needed_;
  std::vector<PodStalls> earlier_totals_;
  std::vector<Stall> earlier_stalls_;
  std::string failure_;
};

}  // namespace cpuwarden
