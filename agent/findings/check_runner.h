// Runs a table of checks, for a node or for the cluster.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agent/findings/finding_collector.h"
#include "agent/findings/source.h"

namespace cpuwarden {

// What a check reports on, and what it must have to run.
struct CheckSpec {
  Kind kind;
  std::string_view ledger;
  std::vector<Source> needs;
  std::vector<Source> may_use;  // the check runs if such a source is absent, but not if in error
  Duration least_grace{};
};

// A reason to skip a check other than the state of its sources.
struct Skip {
  std::string reason;
  bool closes_findings = false;
};

// `State` is a node's or the cluster's snapshot.
template <typename State>
struct Check {
  CheckSpec spec;
  Findings (*run)(const State& state, std::string_view ledger);
  std::optional<Skip> (*skip)(const State& state) = nullptr;
  // In place of `run`, for findings that can be too many to hold at once.
  void (*stream)(const State& state, FindingCollector& findings) = nullptr;
};

struct CheckConditions {
  const Sources& sources;
  const std::set<Kind>& disabled;
  Duration grace;                       // zero ends every wait
  std::optional<Instant> confirmed_at;  // of the cached API objects
  std::set<Source> malformed;           // sources in error on which checkpoint_invalid reports
  const DetailPolicy& detail;
};

// A result with no findings yet. It is marked as skipped if the check is disabled or lacks a
// source.
CheckResult prepare_check(const CheckSpec& spec, const CheckConditions& conditions);

template <typename State>
std::vector<CheckResult> run_check_table(const std::vector<Check<State>>& checks,
                                         const State& state, const CheckConditions& conditions) {
  std::vector<CheckResult> results;
  for (const Check<State>& check : checks) {
    CheckResult& result = results.emplace_back(prepare_check(check.spec, conditions));
    if (const auto skip =
            result.ran() && check.skip != nullptr ? check.skip(state) : std::nullopt) {
      result.skipped_because = skip->reason;
      result.retired = skip->closes_findings;
    }
    if (!result.ran()) {
      continue;
    }
    FindingCollector collector(conditions.detail, result);
    if (check.stream != nullptr) {
      check.stream(state, collector);
    } else {
      for (Finding& finding : check.run(state, check.spec.ledger)) {
        collector.add(std::move(finding));
      }
    }
    collector.finish();
  }
  return results;
}

}  // namespace cpuwarden
