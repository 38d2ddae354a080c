#include "agent/report/report.h"

#include <algorithm>
#include <set>

#include "agent/base/lookup.h"
#include "agent/node/derive/blindness.h"
#include "agent/node/derive/ownership.h"
#include "agent/node/derive/remedies/traits.h"
#include "agent/node/derive/stalls/budget.h"
#include "agent/node/derive/stalls/isolation.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {
namespace {

// Intruders are watched from one grace after the assignment, when shared containers have left the
// CPU.
std::optional<Duration> watched_for(const CpuHolder& holder, const Snapshot& snapshot) {
  const PodLifetime* past = find_in(snapshot.lifetimes.pods, holder.pod_uid);
  if (!snapshot.sources.ok(Source::kBpf) || past == nullptr || !past->listed_at ||
      !snapshot.cgroups.contains(holder.pod_uid)) {
    return std::nullopt;
  }
  const Duration time = snapshot.now.monotonic - *past->listed_at - snapshot.effective_grace;
  return time < Duration::zero() ? std::nullopt : std::optional(time);
}

Intruder describe(const Intrusion& intrusion, const Snapshot& snapshot) {
  const Account& account = intrusion.account;
  return {
      .cpu = intrusion.cpu,
      .by = intrusion.by,
      .process = intrusion.process,
      .origin = account.pod_uid.empty() ? account.unit : snapshot.names.pod(account.pod_uid).str(),
      .stays = intrusion.stays,
      .total = intrusion.total,
      .longest = intrusion.longest,
      .ago = snapshot.now.monotonic - intrusion.last_seen};
}

CpuReport describe(int cpu, const CpuHolder& holder, const Snapshot& snapshot) {
  const CpuFreq frequency = value_in(snapshot.cpufreq, cpu);
  return {.cpu = cpu,
          .place = value_in(snapshot.topology.cpus, cpu),
          .pool = holder.pool,
          .isolated = snapshot.topology.isolated.contains(cpu),
          .pod_uid = holder.pod_uid,
          .holder = {.pod = snapshot.names.pod(holder.pod_uid), .container = holder.container},
          .epp = frequency.epp,
          .wanted_epp = value_in(snapshot.wanted_epp, cpu).value,
          .governor = frequency.governor,
          .epp_age = frequency.read_at > Instant{} && frequency.read_at < snapshot.now.monotonic
                         ? std::optional(snapshot.now.monotonic - frequency.read_at)
                         : std::nullopt,
          .watched_for =
              snapshot.unwatched.contains(cpu) ? std::nullopt : watched_for(holder, snapshot)};
}

}  // namespace

std::size_t Audit::count_findings(bool ignored) const {
  std::size_t count = std::ranges::count(findings, !ignored, &Finding::counts);
  for (const OmittedFindings& more : omitted) {
    count += more.ignored == ignored ? more.count : 0;
  }
  return count;
}

std::map<std::string, std::string> states_by_kind(const std::vector<CheckResult>& results) {
  std::map<std::string, std::string> states;
  std::set<Kind> blind;
  for (const CheckResult& result : results) {
    std::string& state =
        states.try_emplace(std::string(name_of(result.kind)), result.skipped_because).first->second;
    if ((result.ran() || result.blind) && !blind.contains(result.kind)) {
      state = result.skipped_because;
    }
    if (result.blind) {
      blind.insert(result.kind);
    }
  }
  return states;
}

Audit summarize(const Snapshot& snapshot, const std::vector<CheckResult>& results,
                std::vector<Finding> findings) {
  Audit audit{.node = snapshot.host.name,
              .time = snapshot.now.wall,
              .sources = reported_sources(snapshot),
              .checks = states_by_kind(results),
              .findings = std::move(findings),
              .offline = snapshot.topology.offline,
              .interrupts = snapshot.interrupts,
              .capacity = numa_capacity(snapshot),
              .dying_cgroups = snapshot.dying_cgroups};
  for (const auto& [cpu, holder] : snapshot.ownership.cpus) {
    audit.cpus.push_back(describe(cpu, holder, snapshot));
  }
  for (const Intrusion& intrusion : snapshot.intrusions) {
    audit.intruders.push_back(describe(intrusion, snapshot));
  }
  audit.intrusion_limits = {snapshot.settings.intrusion_share, snapshot.settings.intrusion_stay};
  audit.admission = admission_state(snapshot);
  audit.pods = describe_pods(snapshot);
  audit.quiet = quiet_cpus(snapshot);
  audit.housekeeping = housekeeping_cpus(snapshot);
  audit.isolation =
      std::make_shared<std::vector<IsolationSetting>>(call_with_parts(assess_isolation, snapshot));
  audit.traits = std::make_shared<NodeTraits>(call_with_parts(traits_of, snapshot));
  audit.reader = snapshot.settings.installation.reader();
  audit.memory_nodes = snapshot.numa_memory.size();
  return audit;
}

}  // namespace cpuwarden
