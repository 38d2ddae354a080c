#include "agent/findings/finding.h"

#include "agent/base/lookup.h"
#include "agent/base/text.h"

namespace cpuwarden {

std::string id_of_key(std::uint64_t key) { return fmt::format("{:016x}", key); }

std::uint64_t Finding::key() const {
  return fnv1a_64(fmt::format("{}\n{}\n{}", name_of(kind), ledger, subject));
}

FindingDigest FindingDigest::of(const Finding& finding) {
  const auto hash = [&](const std::string& text) {
    return static_cast<std::uint32_t>(fnv1a_64(finding.pod_uid + '\n' + text) >> 16U) | 1U;
  };
  return {.key = finding.key(),
          .expected = hash(finding.expected),
          .steady = finding.steady.empty() ? 0 : hash(finding.steady),
          .severity = finding.severity,
          .ignored = !finding.counts()};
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
