#include "agent/findings/finding.h"

#include "agent/base/lookup.h"
#include "agent/base/text.h"

namespace cpuwarden {

std::string Finding::id() const {
  return fmt::format("{:016x}",
                     fnv1a_64(fmt::format("{}\n{}\n{}", name_of(kind), ledger, subject)));
}

std::string Finding::full_message() const {
  return per_cpu ? cpus.phrase() + ": " + message : message;
}

void Finding::name_pod(const std::string& uid, const Names& names) {
  pod_uid = uid;
  if (const PodName* known = find_in(names.pods, uid)) {
    ns = known->ns;
    pod = known->name;
  }
}

void CheckResult::set_findings(std::vector<Finding> found) {
  findings = std::move(found);
  for (Finding& finding : findings) {
    finding.kind = kind;
    finding.ledger = ledger;
  }
}

}  // namespace cpuwarden
