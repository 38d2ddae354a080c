// A witness to waits that shares nothing with the agent: a full scheduler trace from ftrace, and
// its replay. Tasks go by their names.
#pragma once

#include <map>
#include <string>

#include "agent/io/file.h"

namespace cpuwarden::test {

// Traces from its construction, in an ftrace instance of its own.
class SchedTrace {
 public:
  SchedTrace();
  SchedTrace(const SchedTrace&) = delete;
  SchedTrace& operator=(const SchedTrace&) = delete;
  ~SchedTrace();

  // Stops, and returns the trace's text.
  [[nodiscard]] std::string finish() const;

 private:
  UniqueFd tracefs_;
  std::string folder_;
};

// Seconds by victim and culprit. A culprit is a task's name, or one of these.
using WaitTable = std::map<std::string, std::map<std::string, double>>;
inline const std::string kByIdle = "(idle)";
inline const std::string kByLimit = "(limit)";

struct TraceReplay {
  WaitTable exact;
  // From a wake-up to the preemption that it causes. The scheduler's clock may stand still for that
  // time, and no event tells whether it did.
  WaitTable to_preempt;
  // What other tools' rules make of the same trace.
  WaitTable by_last_task;
  WaitTable by_whole_slice;
};

// No event tells of throttling. So the tasks whose names start with `limited` must be the only ones
// under a quota, and must use it up in every period: they are then throttled on each CPU from their
// last slice there until the period's timer.
TraceReplay replay_trace(const std::string& trace, const std::string& limited);

}  // namespace cpuwarden::test
