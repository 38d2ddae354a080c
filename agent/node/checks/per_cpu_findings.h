#pragma once

#include <map>
#include <string>

#include "agent/node/checks/checks.h"

namespace cpuwarden {

// CPUs that are wrong in the same way share one finding.
class PerCpuFindings {
 public:
  void add(int cpu, Finding finding) {
    finding.per_cpu = true;
    finding.subject = fmt::format("{}{} {} {}", finding.pod_uid, finding.resource, finding.expected,
                                  finding.actual);
    Finding& shared = by_subject_.try_emplace(finding.subject, finding).first->second;
    shared.cpus.add(cpu);
    if (shared.writer.empty()) {
      shared.writer = finding.writer;
    }
  }

  [[nodiscard]] Findings all() const {
    Findings findings;
    findings.reserve(by_subject_.size());
    for (const auto& [subject, finding] : by_subject_) {
      findings.push_back(finding);
    }
    return findings;
  }

 private:
  std::map<std::string, Finding> by_subject_;
};

}  // namespace cpuwarden
