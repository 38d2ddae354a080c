#include "agent/correct/epp_writer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "agent/kernel/cpufreq.h"
#include "agent/model/lookup.h"
#include "agent/model/snapshot.h"

namespace cpuwarden {
namespace {

struct Attempt {
  Outcome outcome = Outcome::kFailed;
  std::string cause;
  std::string read_back;  // empty if the write was refused or nothing could be read
};

Attempt explain(const Error& error, const HostPaths& paths, int cpu) {
  if (is_offline(paths, cpu)) {
    return {Outcome::kOffline, "the CPU is offline"};
  }
  if (error.code == EBUSY && read_governor(paths, cpu) == "performance") {
    return {Outcome::kBlockedByGovernor,
            "the performance governor fixes EPP; switch the CPU to powersave"};
  }
  if (error.code == EROFS || error.code == EACCES || error.code == EPERM) {
    return {Outcome::kReadOnly, "sysfs is read-only to the agent; run as root, with it writable"};
  }
  return {Outcome::kFailed, error.message};
}

Attempt write_epp(const HostPaths& paths, int cpu, const std::string& value) {
  const std::string path = epp_path(paths, cpu);
  const std::string line = value + '\n';
  // In a copy of a node this is a plain file, hence O_TRUNC.
  const auto fd = open_file(path, O_WRONLY | O_TRUNC | O_NOFOLLOW);
  if (!fd) {
    return explain(fd.error(), paths, cpu);
  }
  // intel_pstate may report a short count. The remainder would be a second, wrong value.
  if (write(fd->get(), line.data(), line.size()) < 0) {
    return explain(system_failure("write", path).error(), paths, cpu);
  }
  const auto read_back = read_epp(paths, cpu);
  if (!read_back) {
    return {Outcome::kNotKept, read_back.error().message};
  }
  if (*read_back != value) {
    return {
        Outcome::kNotKept,
        fmt::format("it read back as {}; pick a value that this CPU's driver keeps", *read_back),
        *read_back};
  }
  return {.outcome = Outcome::kApplied, .read_back = value};
}

// True if it is news.
bool remember(const EppChange& change, const Attempt& attempt, Snapshot& snapshot) {
  bool news = false;
  for (const int cpu : change.cpus) {
    CpuFreq& frequency = snapshot.cpufreq[cpu];
    EppHistory& past = snapshot.history.epp[cpu];
    if (!attempt.read_back.empty()) {
      frequency.epp = attempt.read_back;
    }
    news = news || !past.refusal || past.refusal->cause != attempt.cause;
    if (attempt.outcome == Outcome::kApplied) {
      past.written = change.to;
      past.claimed = true;
      past.written_at = snapshot.now.monotonic;
      past.refusal.reset();
    } else {
      past.refusal = {.value = change.to,
                      .governor = frequency.governor,
                      .cause = attempt.cause,
                      .at = snapshot.now.monotonic};
    }
  }
  return news;
}

Correction describe(const EppChange& change, const Attempt& attempt) {
  return {.action = std::string(kEppAction),
          .outcome = attempt.outcome,
          .cpus = change.cpus,
          .from = change.from,
          .to = change.to,
          .cause = attempt.cause};
}

// Joins corrections that differ only in their CPUs.
void add_merged(std::vector<Correction>& corrections, Correction correction) {
  for (Correction& other : corrections) {
    if (std::tie(other.outcome, other.from, other.to, other.cause) ==
        std::tie(correction.outcome, correction.from, correction.to, correction.cause)) {
      other.cpus |= correction.cpus;
      return;
    }
  }
  corrections.push_back(std::move(correction));
}

}  // namespace

std::vector<Correction> rehearse_epp(const std::vector<EppChange>& changes) {
  std::vector<Correction> corrections;
  for (const EppChange& change : changes) {
    add_merged(corrections, describe(change, {.outcome = Outcome::kDryRun}));
  }
  return corrections;
}

std::vector<Correction> apply_epp(const std::vector<EppChange>& changes,
                                  const std::function<std::vector<EppChange>()>& replan,
                                  const HostPaths& paths, Journal& journal, Snapshot& snapshot) {
  if (changes.empty()) {
    return {};
  }
  const Status announced = journal.announce(changes, snapshot.now.wall);
  const std::vector<EppChange> still_due = announced ? replan() : changes;
  std::vector<Correction> corrections;
  for (const EppChange& change : changes) {
    if (std::ranges::find(still_due, change) == still_due.end()) {
      journal.confirm(change.cpu, change.from);
      continue;
    }
    Attempt attempt;
    if (!announced) {
      attempt.cause = announced.error().message + "; nothing is written without the journal";
    } else {
      attempt = write_epp(paths, change.cpu, change.to);
      if (!attempt.read_back.empty() || attempt.outcome != Outcome::kNotKept) {
        journal.confirm(change.cpu, attempt.read_back.empty() ? change.from : attempt.read_back);
      }
    }
    if (remember(change, attempt, snapshot)) {
      add_merged(corrections, describe(change, attempt));
    }
  }
  return corrections;
}

Reverted revert_epp(const HostPaths& paths, Journal& journal, bool dry_run) {
  Reverted reverted;
  for (const auto claims = journal.claims(); const auto& [cpu, claim] : claims) {
    const auto actual = read_cpufreq(paths, cpu);
    EppChange change{.cpu = cpu, .cpus = {cpu}, .from = *claim.ours.begin(), .to = claim.original};
    if (!actual) {
      add_merged(reverted.corrections, describe(change, explain(actual.error(), paths, cpu)));
      continue;
    }
    change.from = actual->epp;
    change.cpus = actual->policy;
    Attempt attempt{.outcome = Outcome::kDryRun};
    if (actual->epp != claim.original && claim.ours.contains(actual->epp)) {
      if (!dry_run) {
        // A value with no name can't be written back; the driver's default is the nearest.
        attempt = write_epp(paths, cpu, claim.original == kUnnamedEpp ? "default" : claim.original);
      }
      if (attempt.outcome == Outcome::kNotKept && claim.original == kUnnamedEpp) {
        attempt = {.outcome = Outcome::kApplied};
      }
      add_merged(reverted.corrections, describe(change, attempt));
      if (attempt.outcome != Outcome::kApplied) {
        continue;
      }
    } else if (actual->epp != claim.original) {
      reverted.changed_by_others |= change.cpus;
    }
    if (!dry_run) {
      journal.release(cpu);
    }
  }
  return reverted;
}

}  // namespace cpuwarden
