#pragma once

#include "agent/base/text.h"
#include "tests/support/clocked_auditor.h"
#include "tests/support/neighbour_files.h"
#include "tests/support/pod_specs.h"

namespace cpuwarden::test {

// A node whose kubelet pins nothing, audited from its files.
class OwnedNode : public NodeFiles {
 public:
  using Lines = std::vector<std::string>;

  OwnedNode() { use_policy_none(*this); }

  // Puts the Node and these pods in the API.
  void serve(const Lines& pods) {
    objects_ = {"--objects", write("objects.json", std::string(kWorkerNode) + join(pods, "\n"))};
  }
  [[nodiscard]] Arguments objects() const { return objects_; }

  [[nodiscard]] Audit audit(const Arguments& more = {}) const {
    return ClockedAuditor(*this, Arguments{"--grace", "0"} + objects_ + more).last();
  }
  // Those above info, each as "KIND LEDGER POD CPUS".
  [[nodiscard]] Lines findings(const Arguments& more = {}) const {
    Lines lines;
    for (const Finding& one : audit(more).findings) {
      if (one.severity != Severity::kInfo) {
        lines.push_back(
            fmt::format("{} {} {} {}", name_of(one.kind), one.ledger, one.pod, one.cpus.str()));
      }
    }
    return lines;
  }
  [[nodiscard]] CpuSet exclusive() const {
    CpuSet found;
    for (const CpuReport& cpu : audit().cpus) {
      found |= cpu.pool == Pool::kExclusive ? CpuSet{cpu.cpu} : CpuSet{};
    }
    return found;
  }

 private:
  Arguments objects_;
};

}  // namespace cpuwarden::test
