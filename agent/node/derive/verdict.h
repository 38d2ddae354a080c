// The one answer to what cost a pod most in a span of time. Commands, findings, alerts, Events and
// the page all print it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/findings/finding.h"
#include "agent/node/derive/remedies/traits.h"
#include "agent/node/state/stall.h"
#include "agent/node/state/wait.h"

namespace cpuwarden {

// What was measured of one pod. Its waits count only if it had no exclusive CPU.
struct LostTime {
  PodName pod;
  TimeRange range;
  std::optional<PodStalls> stalls;
  std::optional<Waits> waits;
  std::vector<Stall> longest;        // stalls, or else waits
  const NodeTraits* node = nullptr;  // without it, no remedy has a command
};

// What a cause may cost a pod without doing it harm.
struct Tolerance {
  double share_of_a_cpu = 0.01;
  Duration least_span{};  // a shorter record may lose as much as one of this length
  Duration stall = 1ms;   // unless the pod has a budget
  double share_of_wanted = 0.1;
};

// A container that hardly runs waits for much of that little, and loses nothing that matters.
inline constexpr double kLeastShareOfTime = 0.002;
inline constexpr std::string_view kStealCause = "steal";

struct Verdict {
  PodName pod;
  TimeRange range;     // what the measurements cover; empty if there are none
  bool harms = false;  // if not, the rest is about the largest of the harmless causes
  std::string cause;   // of a stall or a wait, or kStealCause
  std::string culprit;
  CpuSet cpus;  // empty for a wait
  Duration lost{};
  double share = 0;                // of the time of the CPU that lost most, or of the time wanted
  std::optional<Stall> worst;      // the culprit's longest
  std::optional<Duration> budget;  // set if that one is over it
  Remedy remedy;

  // "lost 9.6s in 60s to backup on CPU 2, at worst 5ms at TIME".
  [[nodiscard]] std::string loss(std::string (*format_time)(WallTime, int)) const;
  // A whole sentence, also where nothing explains it.
  [[nodiscard]] std::string sentence(std::string (*format_time)(WallTime, int)) const;
  // Gives a finding the culprit, the length, the time and the remedy.
  void explain(Finding& finding) const;
};

Verdict judge(const LostTime& lost, Tolerance tolerance = {});

// Adds an exclusive CPU's last minute, which ended at `now`.
void add_recent_stalls(int cpu, const RecentStalls& recent, WallTime now, LostTime& lost);

}  // namespace cpuwarden
