// CPU time as the kernel programs saw it, under the names that users know.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/base/names.h"
#include "agent/base/time.h"
#include "agent/node/state/cgroup.h"
#include "agent/node/state/intrusion.h"
#include "agent/node/state/wait.h"

namespace cpuwarden {

inline constexpr auto kUsedByNames =
    std::to_array<std::string_view>({"owner", "pod", "host", "kernel", "idle", "unknown"});

inline std::string_view name_of(UsedBy by) { return kUsedByNames.at(std::to_underlying(by)); }

struct CpuUsage {
  std::array<Duration, kUsedByNames.size()> time{};
  std::map<UsedBy, std::uint64_t> preemptions;  // of the owner; exclusive CPUs only
};

struct RunTime {
  std::map<int, Duration> by_numa_node;
  Duration delay{};
  WaitCauses waits{};

  [[nodiscard]] Duration away_from(const CpuSet& nodes) const;
  RunTime& operator+=(const RunTime& other);
};

struct ContainerName {
  PodName pod;
  std::string container;

  auto operator<=>(const ContainerName&) const = default;
};

// Totals since the agent started. They only grow, until a series leaves with its subject.
struct Usage {
  std::map<int, CpuUsage> cpus;
  std::map<ContainerName, RunTime> containers;
  std::map<std::string, Duration> units;
};

// Sums run time by container name, so that a restarted container continues its series.
class ContainerTotals {
 public:
  // The kubelet links a container's log only after it has started, and never a sandbox's.
  static constexpr Duration kWaitForName = 1min;
  static constexpr std::string_view kSandbox = "POD";  // as cAdvisor calls it

  void add(const Account& account, const RunTime& time, const Names& names, Instant now);
  // The series of a container whose name is known. The caller numbers its accounts, which saves
  // looking up the name each time, and calls forget() before a number is used for another.
  RunTime* series_of(std::size_t number, const Account& account, const Names& names);
  void forget(std::size_t number);
  // Books the time of containers whose name has arrived, and drops the series of pods that are
  // gone.
  void prune(const PodCgroups& cgroups, const Names& names, Instant now);
  [[nodiscard]] const std::map<ContainerName, RunTime>& totals() const { return totals_; }

 private:
  struct Unnamed {
    RunTime time;
    Instant since;
  };

  bool book(const Account& account, const Unnamed& held, const Names& names, Instant now);

  std::map<ContainerName, RunTime> totals_;
  std::map<Account, Unnamed> unnamed_;
  std::vector<RunTime*> by_number_;
};

}  // namespace cpuwarden
