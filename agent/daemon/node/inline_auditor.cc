#include "agent/daemon/node/inline_auditor.h"

#include <thread>

#include "agent/io/clock.h"

namespace cpuwarden {

InlineAuditor::InlineAuditor(const AgentOptions& options, std::unique_ptr<HostInput> input)
    : input_(std::move(input)),
      auditor_(options),
      reactor_(
          options, *input_, input_->first_snapshot(),
          {.submit = [this](AuditJob job) { job_ = std::move(job); },
           .publish = [this](auto audit,
                             const FindingChanges& /*changes*/) { audit_ = std::move(audit); },
           .report_correction = [this](const Correction& made) { corrections_.push_back(made); }}) {
}

const Audit& InlineAuditor::audit(Now now) {
  reactor_.begin_audit(now);
  while (auto job = std::exchange(job_, std::nullopt)) {
    reactor_.finish_audit(auditor_.run(std::move(*job)), now);
  }
  return *audit_;
}

const Audit& InlineAuditor::audit_with_counters() {
  audit(read_clocks());
  if (const Snapshot& seen = snapshot();
      !seen.settings.replay &&
      (seen.counter_trends.needs_second_reading() || seen.isolation.needs_second_reading)) {
    std::this_thread::sleep_for(2s);
    audit(read_clocks());
  }
  return *audit_;
}

}  // namespace cpuwarden
