#pragma once

#include "agent/base/time.h"
#include "agent/io/host_paths.h"
#include "agent/node/state/machine.h"

namespace cpuwarden {

// What can't be read is left empty.
Host read_host(const HostPaths& paths);

// The vendor and flags of the first CPU.
Result<CpuIdentity> read_cpuinfo(const HostPaths& paths);

// kernel.sched_rt_runtime_us. On newer kernels merely reading it rebuilds the scheduler's domains,
// which stalls every CPU, so it is read once an hour.
class RealtimeLimit {
 public:
  // Whether the kernel pauses real-time threads.
  const Result<bool>& is_set(const HostPaths& paths, Instant now);

 private:
  Result<bool> is_set_;
  Instant due_ = Instant::min();
};

}  // namespace cpuwarden
