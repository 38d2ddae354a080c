#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/node/checks/checks.h"
#include "agent/node/derive/stalls/budget.h"
#include "agent/node/derive/waits.h"

namespace cpuwarden {
namespace {

Finding ignored_annotation(const Pod& pod, std::string_view key, const std::string& why) {
  return {.subject = fmt::format("{} {}", pod.uid, key),
          .severity = Severity::kInfo,
          .ns = pod.name.ns,
          .pod = pod.name.name,
          .pod_uid = pod.uid,
          .resource = std::string(key),
          .message =
              fmt::format("The annotation {} of pod {} is ignored: {}", key, pod.name.str(), why)};
}

}  // namespace

// Any tenant can cause this finding, so it is never more than info.
Findings check_annotation_ignored(const CpuState& state) {
  Findings findings;
  for (const auto& [uid, pod] : state.objects.pods) {
    if (pod.phase == PodPhase::kFinished) {
      continue;
    }
    if (const std::string* budget = find_in(pod.annotations, kStallBudgetAnnotation);
        budget != nullptr && !parse_stall_budget(*budget)) {
      findings.push_back(ignored_annotation(pod, kStallBudgetAnnotation,
                                            excerpt(*budget) + " is not a duration above zero"));
    }
    if (const std::string* budget = find_in(pod.annotations, kWaitBudgetAnnotation);
        budget != nullptr && !parse_wait_budget(*budget)) {
      findings.push_back(ignored_annotation(pod, kWaitBudgetAnnotation,
                                            excerpt(*budget) + " is not a percentage above zero"));
    }
    const std::string* epp = find_in(pod.annotations, kEppAnnotation);
    if (epp != nullptr && !state.settings.epp.annotation_namespaces.contains(pod.name.ns)) {
      findings.push_back(ignored_annotation(pod, kEppAnnotation,
                                            "its namespace is not in --epp.annotation-namespaces"));
    } else if (epp != nullptr && !is_epp_name(*epp)) {
      findings.push_back(ignored_annotation(pod, kEppAnnotation, excerpt(*epp) + " is not an EPP"));
    }
    if (const KeeperPractice* own = find_in(state.claims.practices, uid);
        own != nullptr && !own->ignored_because.empty()) {
      findings.push_back(ignored_annotation(pod, own->ignored_annotation, own->ignored_because));
    }
  }
  return findings;
}

}  // namespace cpuwarden
