#include "agent/correct/epp.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "agent/base/text.h"
#include "agent/correct/correct_options.h"
#include "agent/correct/setting_file.h"
#include "agent/io/file.h"
#include "agent/node/checks/checks.h"
#include "agent/sources/host/cpufreq.h"

namespace cpuwarden {
namespace {

constexpr Duration kRetryRefused = 5min;

bool is_held_back(int cpu, const WantedEpp& wanted, const CpuFreq& actual,
                  const Snapshot& snapshot) {
  const EppHistory* past = find_in(snapshot.epp_history, cpu);
  if (past == nullptr) {
    return false;
  }
  const auto& refusal = past->refusal;
  return past->contested_until ||
         (refusal && refusal->value == wanted.value && refusal->governor == actual.governor &&
          snapshot.now.monotonic - refusal->at < kRetryRefused);
}

// A value with no name may be anything.
bool might_lower(const std::string& from, const std::string& to) {
  const auto rank = [](const std::string& name) { return std::ranges::find(kEppNames, name); };
  return is_epp_name(from) ? rank(to) > rank(from) : to != kEppNames.front();
}

// A finding is as old as its audit. If the CPU's owner or wanted value has changed since, the new
// drift has not lasted yet.
CpuSet overdue_cpus(const Snapshot& snapshot, const Findings& lasting) {
  CpuSet cpus;
  for (const Finding& finding : lasting) {
    for (const int cpu : finding.cpus) {
      const WantedEpp wanted = value_in(snapshot.wanted_epp, cpu);
      if (wanted.value == finding.expected && wanted.pod_uid == finding.pod_uid) {
        cpus.add(cpu);
      }
    }
  }
  return cpus;
}

Attempt classify_failure(const Error& error, const HostPaths& paths, int cpu) {
  if (is_offline(paths, cpu)) {
    return {Outcome::kOffline, "the CPU is offline"};
  }
  if (error.code == EBUSY && has_dynamic_epp(paths)) {
    return {Outcome::kFailed,
            "amd-pstate's dynamic EPP is on; write disabled to amd_pstate/dynamic_epp"};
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
    return classify_failure(fd.error(), paths, cpu);
  }
  // intel_pstate may report a short count. The remainder would be a second, wrong value.
  if (write(fd->get(), line.data(), line.size()) < 0) {
    return classify_failure(system_failure("write", path).error(), paths, cpu);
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

bool record_epp(const Change& change, const Attempt& attempt, Instant now, WriteState& state) {
  bool is_new = false;
  for (const int cpu : change.cpus) {
    CpuFreq& frequency = state.cpufreq[cpu];
    EppHistory& past = state.epp_history[cpu];
    if (!attempt.read_back.empty()) {
      frequency.epp = attempt.read_back;
    }
    is_new = is_new || !past.refusal || past.refusal->cause != attempt.cause;
    if (attempt.outcome == Outcome::kApplied) {
      past.written = change.to;
      past.written_at = now;
      past.refusal.reset();
    } else {
      past.refusal = {
          .value = change.to, .governor = frequency.governor, .cause = attempt.cause, .at = now};
    }
  }
  return is_new;
}

CpuSet cpu_of_target(const std::string& target) {
  const int cpu = parse_number<int>(target).value_or(-1);
  return cpu >= 0 && cpu < CpuSet::kLimit ? CpuSet{cpu} : CpuSet{};
}

TargetValue read_target(const std::string& target, const HostPaths& paths) {
  const int cpu = std::stoi(target);
  const auto actual = read_cpufreq(paths, cpu);
  if (!actual) {
    return {{cpu}, std::unexpected(classify_failure(actual.error(), paths, cpu))};
  }
  return {actual->policy, actual->epp};
}

Attempt apply_epp(const Change& change, const HostPaths& paths) {
  const int cpu = std::stoi(change.target);
  if (change.to != kUnnamedEpp) {
    return write_epp(paths, cpu, change.to);
  }
  // A value with no name can't be written back. The driver's default is the nearest to it.
  Attempt attempt = write_epp(paths, cpu, "default");
  return attempt.outcome == Outcome::kNotKept ? Attempt{.outcome = Outcome::kApplied}
                                              : std::move(attempt);
}

void restore_epp(const CpuSet& cpus, const std::set<std::string>& written, WriteState& state) {
  for (const int cpu : cpus) {
    if (const std::string actual = value_in(state.cpufreq, cpu).epp; written.contains(actual)) {
      state.epp_history[cpu].written = actual;
    }
  }
}

std::string spell_epp(const Change& change, const HostPaths& paths) {
  return spell_write(epp_path(paths, std::stoi(change.target)),
                     change.to == kUnnamedEpp ? "default" : change.to);
}

std::string describe_epp(const Change& change) {
  return fmt::format("set EPP of {} from {} to {}", change.cpus.phrase(), change.from, change.to);
}

}  // namespace

std::vector<Change> plan_epp(const Snapshot& snapshot, const CpuSet& overdue) {
  std::vector<Change> changes;
  if (!snapshot.sources.ok(Source::kCpufreq)) {
    return changes;
  }
  CpuSet covered;
  for (const auto& [cpu, wanted] : snapshot.wanted_epp) {
    const CpuFreq* actual = find_in(snapshot.cpufreq, cpu);
    const bool due = wanted.write == WriteWhen::kAtOnce ||
                     (wanted.write == WriteWhen::kAfterGrace && overdue.contains(cpu));
    if (!due || actual == nullptr || actual->epp == wanted.value || covered.contains(cpu) ||
        is_held_back(cpu, wanted, *actual, snapshot) ||
        (!wanted.may_lower && might_lower(actual->epp, wanted.value))) {
      continue;
    }
    const CpuSet cpus = (actual->policy & snapshot.topology.online) | CpuSet{cpu};
    covered |= cpus;
    changes.push_back(
        {.target = std::to_string(cpu), .cpus = cpus, .from = actual->epp, .to = wanted.value});
  }
  return changes;
}

Corrector epp_corrector() {
  using enum Outcome;
  return {
      .name = kEppAction,
      .event_action = "SetEPP",
      .kind = Kind::kEppDrift,
      .outcomes = {kApplied, kDryRun, kBlockedByGovernor, kOffline, kReadOnly, kNotKept, kFailed},
      .check = [](const Snapshot& snapshot) { return call_with_parts(check_epp_drift, snapshot); },
      .plan =
          [](const Snapshot& snapshot, const Findings& lasting) {
            return plan_epp(snapshot, overdue_cpus(snapshot, lasting));
          },
      .describe = describe_epp,
      .spell = spell_epp,
      .node_write = NodeWrite{cpu_of_target, read_target, apply_epp, record_epp, restore_epp}};
}

}  // namespace cpuwarden
