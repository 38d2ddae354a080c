#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "agent/daemon/node/host_input.h"
#include "agent/daemon/node/reactor.h"

namespace cpuwarden {

// The reactor and the auditor on the caller's thread, for the commands that audit and exit.
class InlineAuditor {
 public:
  InlineAuditor(const AgentOptions& options, std::unique_ptr<HostInput> input);
  explicit InlineAuditor(const AgentOptions& options)
      : InlineAuditor(options, std::make_unique<HostInput>(options)) {}

  const Audit& audit(Now now);
  // Audits a second time, a moment later, if a counter must be seen to rise.
  const Audit& audit_with_counters();
  // The corrections made since the last call.
  std::vector<Correction> take_corrections() { return std::exchange(corrections_, {}); }

  // Null without an API server.
  ApiQueue* api() { return input_->api(); }
  Reactor& reactor() { return reactor_; }
  [[nodiscard]] const Snapshot& snapshot() const { return reactor_.snapshot(); }

 private:
  std::unique_ptr<HostInput> input_;
  Auditor auditor_;
  Reactor reactor_;
  std::optional<AuditJob> job_;
  std::shared_ptr<const Audit> audit_;
  std::vector<Correction> corrections_;
};

}  // namespace cpuwarden
