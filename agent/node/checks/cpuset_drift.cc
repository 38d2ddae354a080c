#include <algorithm>

#include "agent/base/text.h"
#include "agent/node/checks/checks.h"
#include "agent/node/checks/rival_owners.h"
#include "agent/node/checks/running_containers.h"
#include "agent/node/derive/claims.h"
#include "agent/node/derive/crio.h"
#include "agent/node/derive/liveness.h"

namespace cpuwarden {
namespace {

// An OpenShift management pod shows by where it runs, whatever its annotations say.
bool is_management_pod(const CpuSet& actual, const CpuState& state, const KubeletState& kubelet) {
  const Known<CpuSet>& reserved = state.ownership.reserved;
  return kubelet.kubelet_config.workload_pinning.may_be(true) &&
         (reserved.is_known() ? reserved.value().covers(actual)
                              : !actual.intersects(state.claims.assigned()));
}

// Nothing updates an orphaned pod, which has a finding of its own.
bool is_a_ledgers_to_pin(const RunningContainer& container, const PodState& state) {
  const Pod* pod = pod_spec(state, container.pod_uid);
  return !container.pod.kata && !is_orphan(state, container.pod_uid) &&
         (pod == nullptr || !pod->kata);
}

// Collects the drifts of containers. Those that are caused by one ancestor cgroup become one
// finding about it.
class Drifts {
 public:
  Drifts(const CpuState& state, CpuSet AncestorCpuset::* set) : state_(state), set_(set) {}

  void add(Finding drift, const RunningContainer& container, const CpuSet& expected,
           const CpuSet& actual) {
    drift.expected = expected.str();
    drift.actual = actual.str();
    if (const AncestorCpuset* ancestor = narrowing_ancestor(container.pod, expected, actual)) {
      blame(*ancestor, drift, container, expected);
    } else {
      findings_.push_back(container.as_subject_of(std::move(drift), state_.names));
    }
  }

  Findings finish() && {
    for (auto& [path, narrowed] : by_ancestor_) {
      Finding& finding = findings_.emplace_back(std::move(narrowed.finding));
      finding.expected = (narrowed.allowed | narrowed.missing).str();
      finding.steady = finding.actual = narrowed.allowed.str();
      finding.message = fmt::format(
          "Cgroup {} lacks {}, which {} gave to {} below it", path,
          is_about_cpus() ? narrowed.missing.phrase() : "NUMA nodes " + narrowed.missing.str(),
          wording_of(is_about_cpus() ? state_.claims.ledger_of(finding.pod_uid) : kKubeletCpuLedger)
              .keeper,
          counted(narrowed.containers, "container"));
    }
    return std::move(findings_);
  }

 private:
  struct Narrowed {
    Finding finding;
    CpuSet allowed;
    CpuSet missing;
    std::size_t containers = 0;
  };

  [[nodiscard]] bool is_about_cpus() const { return set_ == &AncestorCpuset::cpus; }

  // The kernel cuts a cpuset down to its parent's, and uses the parent's if nothing is left.
  [[nodiscard]] const AncestorCpuset* narrowing_ancestor(const PodCgroup& pod,
                                                         const CpuSet& expected,
                                                         const CpuSet& actual) const {
    const CpuSet parent = pod.ancestors.empty() ? CpuSet{} : pod.ancestors.back().*set_;
    if (parent.empty() || actual != (expected.intersects(parent) ? expected & parent : parent)) {
      return nullptr;
    }
    const auto found = std::ranges::find_if(pod.ancestors, [&](const AncestorCpuset& ancestor) {
      return !(ancestor.*set_).empty() && !(ancestor.*set_).covers(expected);
    });
    return found != pod.ancestors.end() ? &*found : nullptr;
  }

  void blame(const AncestorCpuset& ancestor, const Finding& drift,
             const RunningContainer& container, const CpuSet& expected) {
    Narrowed& narrowed = by_ancestor_[ancestor.path];
    narrowed.allowed = ancestor.*set_;
    narrowed.missing |= expected - narrowed.allowed;
    ++narrowed.containers;
    Finding& finding = narrowed.finding;
    finding.subject = ancestor.path + " " + drift.resource;
    finding.object = ancestor.path;
    finding.resource = drift.resource;
    finding.severity = std::max(finding.severity, drift.severity);
    // For memory nodes, the pinned CPUs tell `explain` which pods are hit.
    const CpuSet* pinned = state_.claims.entry(container.pod_uid, container.name);
    if (is_about_cpus() || pinned != nullptr) {
      finding.cpus |= is_about_cpus() ? narrowed.missing : *pinned;
    }
    if (ancestor.path == container.pod.path) {
      finding.writer = drift.writer;
      finding.name_pod(container.pod_uid, state_.names);
    }
  }

  const CpuState& state_;
  CpuSet AncestorCpuset::* set_;
  Findings findings_;
  std::map<std::string, Narrowed> by_ancestor_;
};

// The exclusive CPUs that the container reaches, and has no right to.
CpuSet trespass_of(const std::string& uid, const CpuSet& expected, const CpuSet& actual,
                   const CpuState& state) {
  // An ephemeral container has no entry, and gets the set of its pod.
  const PodClaims* own = find_in(state.claims.pods, uid);
  if (own != nullptr && own->ledger != kKubeletCpuLedger && own->pod_level.covers(actual)) {
    return {};
  }
  CpuSet trespass;
  for (const int cpu : actual - expected) {
    const CpuHolder& holder = state.ownership.cpus.at(cpu);
    if (holder.pool == Pool::kExclusive && !state.claims.lets_in(cpu, holder.pod_uid, uid)) {
      trespass.add(cpu);
    }
  }
  return trespass;
}

// The CPUs by which the cpuset is wrong.
CpuSet deviation(const CpuSet& expected, const CpuSet& actual, const CpuSet& trespass,
                 Leeway leeway) {
  switch (leeway) {
    case Leeway::kNone:
      return (actual - expected) | (expected - actual);
    case Leeway::kNarrower:
      return actual - expected;
    case Leeway::kAlsoShared:
      return trespass | (expected - actual);
    case Leeway::kOffExclusive:
    case Leeway::kAny:
      break;
  }
  return trespass;
}

// An operator may keep all pods off the reserved CPUs, and OpenShift keeps some pods on them.
bool is_by_design(const CpuSet& wrong, const CpuSet& actual, const CpuState& state,
                  const KubeletState& kubelet) {
  return (state.ownership.reserved.value_or({}) - actual).covers(wrong) ||
         is_management_pod(actual, state, kubelet);
}

Severity severity_of_drift(const Confinement& given, bool harms_pinning) {
  if (given.leeway == Leeway::kAny) {
    return Severity::kInfo;
  }
  return harms_pinning ? Severity::kCritical : Severity::kWarning;
}

std::string describe_promise(const Confinement& given, const CpuSet& expected, bool is_pinned,
                             const CpuClaims& claims) {
  if (expected.empty()) {
    return "the shared pool is empty";
  }
  const bool is_of_one_ledger = std::ranges::all_of(
      claims.pods, [&](const auto& entry) { return entry.second.ledger == given.ledger; });
  return is_pinned || (given.leeway == Leeway::kNone &&
                       (is_of_one_ledger || given.cpus != claims.shared))
             ? fmt::format("{} gave it {}", wording_of(given.ledger).keeper, expected.phrase())
             : "the shared pool is " + expected.phrase();
}

}  // namespace

Findings check_cpuset_drift(const CpuState& state, const KubeletState& kubelet) {
  const CpuClaims& claims = state.claims;
  const CpuSet& online = state.topology.online;
  Drifts drifts(state, &AncestorCpuset::cpus);
  for (const RunningContainer& container : running_containers(state)) {
    if (!claims.pins || !is_a_ledgers_to_pin(container, state)) {
      continue;
    }
    const std::string& uid = container.pod_uid;
    const bool is_pinned = claims.entry(uid, container.name) != nullptr;
    const Confinement given = claims.confinement_of(uid, container.name);
    const auto under_crio = crio_container(state, uid, container.name);
    const CpuSet expected = (under_crio ? under_crio->cpus : given.cpus) & online;
    const CpuSet actual = container.cgroup.cpus.value_or(expected) & online;
    const CpuSet trespass = trespass_of(uid, expected, actual, state);
    const CpuSet wrong = deviation(expected, actual, trespass, given.leeway);
    if (wrong.empty() || (expected.empty() && (is_pinned || trespass.empty())) ||
        (!is_pinned && is_by_design(wrong, actual, state, kubelet))) {
      continue;
    }
    const PodClaims* rival = find_in(claims.rivals, uid);
    const bool has_lost_pinning = claim_ledger_named(given.ledger)->confines_to_pin &&
                                  given.leeway == Leeway::kNone && given.cpus != claims.shared;
    drifts.add(
        {.severity = severity_of_drift(given, is_pinned || has_lost_pinning || !trespass.empty()),
         .cpus = wrong,
         .resource = "cpus",
         .writer = state.writes.to_container(uid, container.id, Setting::kCpus),
         .message =
             fmt::format("{} may run on {}, but {}{}{}", container.describe(state.names),
                         actual.phrase(), describe_promise(given, expected, is_pinned, claims),
                         rival != nullptr ? mention_rival(*rival) : "",
                         trespass.empty() ? "" : "; that reaches pinned " + trespass.phrase())},
        container, expected, actual);
  }
  return std::move(drifts).finish();
}

Findings check_mems_drift(const CpuState& state, const MemoryState& memory_state) {
  CpuSet with_memory;  // the kernel leaves the others out of an effective set
  for (const auto& [id, node] : memory_state.numa_memory) {
    with_memory |= node.total > 0 ? CpuSet{id} : CpuSet{};
  }
  Drifts drifts(state, &AncestorCpuset::mems);
  for (const RunningContainer& container : running_containers(state)) {
    const CpuSet expected =
        memory_state.memory_ledger.nodes_of(container.pod_uid, container.name) & with_memory;
    const CpuSet actual = container.cgroup.details.mems.value_or(expected);
    if (expected.empty() || actual == expected || !is_a_ledgers_to_pin(container, state)) {
      continue;
    }
    drifts.add(
        {.severity = Severity::kCritical,
         .resource = "mems",
         .writer = state.writes.to_container(container.pod_uid, container.id, Setting::kMems),
         .message = fmt::format("{} may take memory from NUMA nodes {}, but the kubelet gave it {}",
                                container.describe(state.names), actual.str(), expected.str())},
        container, expected, actual);
  }
  return std::move(drifts).finish();
}

}  // namespace cpuwarden
