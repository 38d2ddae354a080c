#include "agent/findings/ignore_rules.h"

#include <fnmatch.h>

#include <algorithm>
#include <iterator>

namespace cpuwarden {
namespace {

std::string field_of(const Finding& finding, std::string_view name) {
  if (name == "id") {
    return finding.id();
  }
  if (name == "severity") {
    return std::string(name_of(finding.severity));
  }
  const auto* field = std::ranges::find(kFindingFields, name, &FindingField::name);
  return field != kFindingFields.end() ? finding.*field->member
                                       : std::string(name_of(finding.kind));
}

bool fits(const std::string& value, const std::vector<std::string>& patterns) {
  return !value.empty() && std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return pattern == value ||
           (pattern.contains('*') && fnmatch(pattern.c_str(), value.c_str(), 0) == 0);
  });
}

enum class UnknownName : std::uint8_t { kNeverFits, kMayFit };

// Matches everything in the rule but its CPUs.
bool applies(const IgnoreRule& rule, const Finding& finding, WallTime now, UnknownName unknown) {
  const bool name_may_fit =
      unknown == UnknownName::kMayFit && !finding.pod_uid.empty() && finding.pod.empty();
  return now < rule.silence.expires &&
         std::ranges::all_of(
             rule.patterns,
             [&](const auto& entry) {
               const auto& [name, patterns] = entry;
               return (name_may_fit && (name == "namespace" || name == "pod")) ||
                      fits(field_of(finding, name), patterns);
             });
}

}  // namespace

std::vector<Finding> mark_ignored(std::vector<Finding> findings, const IgnoreRules& rules,
                                  WallTime now) {
  std::vector<Finding> ignored;
  for (Finding& finding : findings) {
    // A finding restored from an earlier process may still be marked by an old rule.
    finding.ignored.reset();
    for (const IgnoreRule& rule : rules) {
      const CpuSet covered = finding.cpus & rule.cpus.value_or(finding.cpus);
      if ((rule.cpus && covered.empty()) || !applies(rule, finding, now, UnknownName::kNeverFits)) {
        continue;
      }
      if (covered == finding.cpus) {
        finding.ignored = rule.silence;
        break;
      }
      if (finding.per_cpu) {
        Finding& part = ignored.emplace_back(finding);
        part.subject += " ignored on " + rule.cpus.value_or(covered).str();
        part.cpus = covered;
        part.ignored = rule.silence;
        finding.cpus -= covered;
      }
    }
    if (finding.ignored) {
      ignored.push_back(finding);
    }
  }
  std::erase_if(findings, [](const Finding& finding) { return !finding.counts(); });
  std::ranges::move(ignored, std::back_inserter(findings));
  return findings;
}

CpuSet cpus_maybe_ignored(const Finding& finding, const IgnoreRules& rules, WallTime now) {
  CpuSet cpus;
  for (const IgnoreRule& rule : rules) {
    if (applies(rule, finding, now, UnknownName::kMayFit)) {
      cpus |= finding.cpus & rule.cpus.value_or(finding.cpus);
    }
  }
  return cpus;
}

}  // namespace cpuwarden
