// What a container has used and wanted of the CPUs, and what each limit would have done to it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/names.h"
#include "agent/base/quantity.h"
#include "agent/base/time_range.h"

namespace cpuwarden {

// What cpu.stat would have counted under each of limit_steps(), up to the last that throttles.
struct ThrottlingCurve {
  std::uint64_t unthrottled_periods = 0;  // nr_periods under any higher limit
  std::vector<std::uint64_t> periods;
  std::vector<std::uint64_t> throttled;
  std::vector<std::uint64_t> throttled_with_burst;  // one as large as the quota

  [[nodiscard]] std::uint64_t periods_at(std::size_t step) const {
    return step < periods.size() ? periods[step] : unthrottled_periods;
  }
  ThrottlingCurve& operator+=(const ThrottlingCurve& other);
};

// What the API says of a container.
struct CpuSpec {
  std::string workload_kind;  // as kubectl takes it; empty if kubectl can't set its resources
  Quantity request;
  Quantity limit;
  bool is_guaranteed = false;
};

struct ContainerUse {
  TimeRange range;
  PodName pod;
  std::string container;
  std::string workload;

  // As they were at the range's end.
  std::optional<CpuSpec> spec;
  Quantity limit;  // which the kernel enforces; zero for none
  bool has_unusual_period = false;
  int exclusive_cpus = 0;

  Duration observed{};
  Duration ran{};
  Duration throttled{};  // its threads' waits for its own limit
  Duration waited_for_others{};
  Duration caused_over_request{};  // other pods' waits
  Duration idle_pinned{};          // the time of its exclusive CPUs that it did not use

  // These three are only of the time under the present limit.
  std::uint64_t periods = 0;
  std::uint64_t throttled_periods = 0;
  Duration overdue{};  // the throttling that came too thick to be undone

  Quantity hidden_at;  // the highest earlier limit that hid the demand

  // Zero while there are too few periods to tell.
  [[nodiscard]] double throttled_share() const;
  // Whether the present limit throttles so much that what runs says little of what is wanted.
  [[nodiscard]] bool hides_demand() const;
  ContainerUse& operator+=(const ContainerUse& later);
};

struct ContainerDemand : ContainerUse {
  ThrottlingCurve curve;

  ContainerDemand& operator+=(const ContainerDemand& later);
};

}  // namespace cpuwarden
