// The request and the limit that a container needs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/findings/remedy.h"
#include "agent/node/state/demand.h"

namespace cpuwarden {

struct SizingTarget {
  double throttled_share = 0.01;
  std::optional<Quantity> limit;  // to forecast
};

Result<Quantity> parse_cpu_limit(std::string_view text);
// "1" and "1%" are 0.01.
Result<double> parse_throttled_target(std::string_view text);

struct LimitForecast {
  Quantity limit;
  std::uint64_t periods = 0;
  double throttled_share = 0;
  double in_the_worst_hour = 0;
  double with_burst = 0;
};

// Of one container, or of the same container in all of a workload's pods.
struct ContainerSizing : ContainerUse {
  int running_pods = 0;

  // Each is of the hour that needs most.
  Quantity needed_limit;
  Quantity peak_limit;  // which would not have throttled it at all
  Quantity wanted;      // its mean use, with the waits for others if those were long

  std::optional<LimitForecast> at_present_limit;
  std::optional<LimitForecast> forecast;
  int free_cpus = 0;  // the most that a new pinned pod could get on one NUMA node

  std::string advice;
  Remedy remedy;

  [[nodiscard]] Quantity mean_use() const;
  // Whether the present limit hides the demand.
  [[nodiscard]] bool is_hidden() const { return !limit.is_zero() && hidden_at >= limit; }
  // Whether it may need more than the figures say.
  [[nodiscard]] bool is_lower_bound() const { return is_hidden() || observed < 1h; }
  [[nodiscard]] Quantity needed_request() const;
  // Of one pod's request or exclusive CPUs. Zero unless that is much.
  [[nodiscard]] Quantity spare_cpus() const;
  // Zero unless others have made it wait for long.
  [[nodiscard]] int cpus_to_pin() const;
};

// Takes one container's records in the order of time. A mean over a week would hide a daily peak,
// so each hour must meet the target.
class Sizer {
 public:
  explicit Sizer(const SizingTarget& target) : target_(target) {}

  void add(const ContainerDemand& record);
  [[nodiscard]] WallTime last_seen() const { return total_.range.until; }
  ContainerSizing finish() &&;

 private:
  void weigh(const ContainerDemand& hour);

  SizingTarget target_;
  ContainerSizing sizing_;
  ContainerDemand total_;
  ContainerDemand last_hour_;
  ContainerDemand rest_;  // too short to be weighed alone
  double worst_share_ = 0;
};

// Leaves out the workloads that have no running pod.
std::vector<ContainerSizing> by_workload(std::vector<ContainerSizing> containers);

// A command lowers nothing unless `is_of_all_replicas`, since it changes them all.
void advise(ContainerSizing& sizing, double throttled_target, bool is_of_all_replicas);
// For a container that was throttled just now, whatever the target says.
Remedy remedy_for_throttling(const ContainerSizing& sizing);

}  // namespace cpuwarden
