#include "tests/simulation/invariants.h"

#include <algorithm>

#include "agent/correct/correct_options.h"
#include "agent/findings/settings.h"

namespace cpuwarden::test {
namespace {

// The manual's figures, not the code's, so that a change to either shows.
constexpr Duration kGrace = 30s;
constexpr Duration kSweep = 15s;
constexpr Duration kAdmissionWait = 2min;
constexpr Duration kBootWait = 10min;
// The latest that news reaches the simulated agent, and a second for audits to coalesce.
constexpr Duration kNewsAndCoalescing = 6s;
// The list that confirms a finding, the news of its answer, and the audit after that.
constexpr Duration kConfirmation = 3s;

bool lowers(const Correction& correction) {
  return std::ranges::find(kEppNames, correction.to) >
         std::ranges::find(kEppNames, correction.from);
}

}  // namespace

void Invariants::agent_started() {
  witnessed_.clear();
  is_first_audit_ = true;
}

void Invariants::corrected(const Correction& correction) {
  world_.log("agent: " + correction.describe());
  if (world_.hides_settings && correction.outcome == Outcome::kApplied) {
    throw Violation("it wrote on unknown settings");
  }
  if (correction.action != kEppAction || correction.outcome != Outcome::kApplied) {
    return;
  }
  count(lowers(correction) ? "EPP lowered" : "EPP raised");
  for (const int cpu : correction.cpus) {
    world_.epp[cpu] = correction.to;
  }
  if (const CpuSet live = correction.cpus & (world_.needed() | world_.pinned());
      lowers(correction) && !live.empty()) {
    throw Violation("it lowered live pinned " + live.phrase());
  }
}

void Invariants::patched(const CpuSet& removed, const CpuSet& owned) {
  count("workloads repaired");
  if (const CpuSet live = removed & (owned | world_.needed()); !live.empty()) {
    throw Violation("it took a live id from the workload: " + live.phrase());
  }
}

void Invariants::reported(const Audit& audit) {
  count("audits");
  for (const Finding& finding : audit.findings) {
    if (world_.is_healthy && finding.severity != Severity::kInfo) {
      throw Violation(
          fmt::format("a false alarm, {}: {}", name_of(finding.kind), finding.full_message()));
    }
    std::erase_if(world_.leaks, [&](const Leak& leak) {
      const bool is_it = finding.kind == Kind::kCoreLeaked && finding.ledger == leak.ledger &&
                         finding.cpus.covers(leak.cpus);
      tally_["leaks reported"] += is_it ? 1 : 0;
      return is_it;
    });
  }
  if (std::exchange(is_first_audit_, false) && open_in_boot_ == world_.boot) {
    compare_with_last_process(audit);
  }
  open_ = audit.findings;
  open_in_boot_ = world_.boot;
}

// A leaked entry that is still in the checkpoint is still the same finding.
void Invariants::compare_with_last_process(const Audit& audit) {
  for (const Finding& before : open_) {
    if (before.kind != Kind::kCoreLeaked || !world_.ledger.contains(before.pod_uid)) {
      continue;
    }
    count("findings carried over a restart");
    const auto after = std::ranges::find(audit.findings, before.id(), &Finding::id);
    if (after == audit.findings.end() || after->since != before.since) {
      throw Violation("a restart lost the start of: " + before.full_message());
    }
  }
}

Instant Invariants::deadline(const Leak& leak) const {
  Instant start = std::max({leak.since, hindered_at_, world_.torn_until + kSweep});
  if (!witnessed_.contains(leak.pod_uid)) {  // for all that it knows, the pod is yet to come
    start += kAdmissionWait;
    if (world_.cluster == Cluster::kNoApi) {
      start = std::max(start, world_.booted_at + kBootWait);
    }
    start += kSweep;
  }
  return start + kGrace + kNewsAndCoalescing + 2 * kLongestAudit +
         (world_.cluster == Cluster::kNoApi ? 0s : kConfirmation);
}

void Invariants::check_deadlines() const {
  for (const Leak& leak : world_.leaks) {
    if (world_.now > deadline(leak)) {
      throw Violation(fmt::format("a leak is overdue: {} in {}", leak.cpus.phrase(), leak.ledger));
    }
  }
}

void Invariants::check_files() const {
  for (const auto& [cpu, value] : world_.epp) {
    if (world_.files.epp(cpu) != value) {
      throw Violation(fmt::format("it wrote CPU {} without telling", cpu));
    }
  }
}

}  // namespace cpuwarden::test
