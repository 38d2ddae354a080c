#include "agent/daemon/node/inline_auditor.h"

namespace cpuwarden {

InlineAuditor::InlineAuditor(const AgentOptions& options, std::unique_ptr<HostInput> input)
    : input_(std::move(input)),
      worker_(make_detail_reader(options), options.disabled_checks),
      reactor_(
          options, *input_, input_->first_snapshot(),
          {.submit = [this](AuditJob job) { job_ = std::move(job); },
           .publish = [this](auto audit,
                             const FindingChanges& /*changes*/) { audit_ = std::move(audit); },
           .report_correction = [this](const Correction& made) { corrections_.push_back(made); }}) {
}

const Audit& InlineAuditor::audit(Now now, std::optional<Depth> depth) {
  reactor_.start_audit(now, depth);
  while (auto job = std::exchange(job_, std::nullopt)) {
    reactor_.finish_audit(worker_.run(std::move(*job)), now);
    while (reactor_.is_reading()) {
      reactor_.continue_audit(now);
    }
  }
  return *audit_;
}

}  // namespace cpuwarden
