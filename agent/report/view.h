// A node as `top` and `explain` learn it from its agent. An unset value was not measured. All text
// comes from outside, so it must be escaped before it is shown.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/text.h"
#include "agent/node/derive/verdict.h"
#include "agent/report/pod_waits.h"
#include "agent/report/report.h"

namespace cpuwarden {

struct CpuView : CpuReport {
  std::optional<std::array<double, kUsedByNames.size()>> load;  // shares, by UsedBy
  std::optional<RecentStalls> stalls;

  [[nodiscard]] double share(UsedBy by) const;
  // The share of time that the CPU was not idle. Unset if too much of its time is unknown.
  [[nodiscard]] std::optional<double> busy() const;
  // The share of time that others than its owner ran on the CPU.
  [[nodiscard]] double taken() const;
  [[nodiscard]] bool has_wrong_epp() const;
};

struct FindingView {
  std::string id;
  std::optional<Kind> kind;  // unset for a kind that only a newer agent has
  std::string kind_name;
  Severity severity = Severity::kWarning;
  std::string since;
  CpuSet cpus;
  Finding about;  // only the kFindingFields are set
  bool ignored = false;
  std::string ignore_reason;
  std::string ignore_expires;
  std::string message;
  Remedy remedy;

  // Every untuned node has these, and `isolation` lists them.
  [[nodiscard]] bool is_tuning_advice() const {
    return kind == Kind::kIsolationGap && severity == Severity::kInfo;
  }
};

struct NodeActivity {
  Duration age{};  // since the agent's loop last published
  CpuSet quiet;
  CpuSet housekeeping;
  std::string stalls_unrecorded_because;
  std::size_t memory_nodes = 0;
  std::vector<Intruder> intruders;  // by time taken, most first
  IntrusionLimits intrusion_limits;
  std::vector<PodWaits> shared_pool;  // the unpinned pods that lately wanted a CPU most
};

struct MachineView : NodeActivity {
  std::string node;
  Sources sources;
  std::vector<FindingView> findings;  // the worst first, and the ignored last
  std::map<int, CpuView> cpus;
  CpuSet offline;

  // A healthy agent publishes far more often than this.
  [[nodiscard]] bool is_stale() const { return age > 20s; }
  [[nodiscard]] CpuSet online() const;
  // The CPUs on which the intruders of the last minute are over the agent's limits.
  [[nodiscard]] CpuSet intruded() const;
  // "bpf is absent: turned off by --bpf off". Empty if the source is in order.
  [[nodiscard]] std::string trouble_with(Source source) const;
};

struct ThrottlingView : Throttling {
  std::optional<std::uint64_t> recent_periods;
  std::optional<Duration> span;  // of the counts, where that differs from the pod's `counted`
};

struct ContainerView {
  std::string name;
  CpuSet exclusive;
  std::optional<CpuSet> allowed;
  CpuSet home_nodes;
  std::map<int, Bytes> anonymous;
  ThrottlingView throttling;
  std::optional<Duration> run;
  std::optional<Duration> delay;
  CpuSet device_nodes;
  std::optional<Duration> far_from_devices;  // of `run`
};

struct PodView {
  PodName name;
  std::string uid;
  CpuSet exclusive;
  ThrottlingView throttling;
  std::vector<ContainerView> containers;    // the running containers
  std::map<int, CpuInterrupts> interrupts;  // during `counted`
  std::optional<Duration> counted;  // the time over which throttling and interrupts were counted
  std::optional<Duration> stall_budget;
  std::optional<Duration> timed;  // the time over which run time and delay were measured
  Verdict lost_time;              // of the last minute
};

// "hog (pod default/web)".
std::string identity_of(const Intruder& intruder);

}  // namespace cpuwarden
