#pragma once

#include "agent/base/time.h"
#include "agent/io/host_paths.h"
#include "agent/node/state/machine.h"

namespace cpuwarden {

struct AuditContext;

// What can't be read is left empty.
Host read_host(const HostPaths& paths);

// The vendor and flags of the first CPU.
Result<CpuIdentity> read_cpuinfo(const HostPaths& paths);

// kernel.sched_rt_runtime_us. On newer kernels merely reading it rebuilds the scheduler's domains,
// which stalls every CPU, so it is read once an hour, and on request.
class RealtimeLimit {
 public:
  const Result<std::string>& read(const HostPaths& paths, const AuditContext& audit);
  [[nodiscard]] Instant read_at() const { return read_at_.value_or(Instant{}); }

 private:
  Result<std::string> runtime_;
  std::optional<Instant> read_at_;
};

}  // namespace cpuwarden
