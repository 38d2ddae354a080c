#include <algorithm>

#include "agent/base/text.h"
#include "agent/findings/make_remedy.h"
#include "agent/node/derive/claims.h"
#include "agent/node/derive/liveness.h"
#include "agent/node/derive/power.h"
#include "agent/node/derive/remedies/remedies.h"

namespace cpuwarden {
namespace {

constexpr int kFirstWithoutPinnedQuota = 33;

class Advisor {
 public:
  Advisor(const Finding& finding, const Circumstances& around)
      : finding_(finding),
        around_(around),
        state_(around.snapshot),
        node_(around.node),
        is_info_(finding.severity == Severity::kInfo) {}

  [[nodiscard]] Remedy choose() const {
    using enum Kind;
    switch (finding_.kind) {
      case kAffinityDrift:
        return for_affinity();
      case kAnnotationIgnored:
        return for_annotation();
      case kCgroupOrphaned:
        return value_in(state_.cgroups, finding_.pod_uid).has_tasks
                   ? remedy("stop-sandbox", {{"uid", finding_.pod_uid}})
                   : remedy("free-volumes");
      case kCheckpointInvalid:
        if (finding_.ledger == kKubeletConfigLedger) {
          return remedy("correct-settings");
        }
        return finding_.resource == "config"
                   ? remedy("correct-kubelet-config", {{"file", finding_.object}})
                   : reset_checkpoint(finding_.object);
      case kCniCacheStale:
        return remedy("delete-cached-results");
      case kCoreConflict:
        return for_conflict();
      case kCoreLeaked:
        return for_leak();
      case kCoreStranded:
        return remedy("unpin-init-container");
      case kCoreUnaccounted:
        return because("No pod can use them.", reset_checkpoint(kCpuCheckpointName));
      case kCorrectionContested:
        return remedy("stop-other-writer");
      case kCpuQuotaDrift:
        return repair_cgroup("The kubelet sets a quota once and never reads it back.");
      case kCpuWeightDrift:
        return repair_cgroup("The kubelet sets a weight once and never reads it back.");
      case kCpusetDrift:
        return for_cpuset();
      case kDeviceConflict:
        return because(
            "They may be using it at once. See the device plugin's log and pools for why.",
            recreate_pod());
      case kDeviceMisplaced:
        if (finding_.severity == Severity::kInfo) {
          return remedy("align-devices");
        }
        return because("The topology policy would not place it so now.", recreate_pod());
      case kEppContested:
        return remedy("choose-one-epp-owner");
      case kEppDrift:
        return for_epp();
      case kHugepagesDrift:
        return for_hugepages();
      case kIpLeaked:
        return state_.settings.installation.may_write_addresses
                   ? because("host-local never frees it by itself.", repair())
                   : remedy("delete-address", {{"file", finding_.object}});
      case kIrqOnExclusive:
        return for_crios_interrupts();
      case kIsolationGap:
        return remedy_for_setting(finding_.resource, finding_.cpus, node_);
      case kKubeletDown:
        return around_.has_invalid_checkpoint
                   ? remedy("mend-checkpoint-first")
                   : remedy("start-kubelet", {{"unit", node_.kubelet_unit}});
      case kLabelStale:
        return remove_label();
      case kMemoryLeaked:
        return is_info_ ? remedy("await-next-pod") : restart_kubelet();
      case kMemoryMisplaced:
        return because(remedy("align-numa").summary, recreate_pod());
      case kPinnedThrottled:
        return for_throttling();
      case kPinningMissing:
        return because("It probably started before the checkpoint was reset or the policy changed.",
                       recreate_pod());
      case kSharedPoolLow:
        return remedy("make-room");
      case kTuningDrift:
        return for_tuning();
      default:  // a finding about lost time comes with its culprit's remedy
        return finding_.remedy;
    }
  }

 private:
  [[nodiscard]] Remedy recreate_pod() const {
    const Pod* pod = pod_spec(state_, finding_.pod_uid);
    if (is_static_uid(finding_.pod_uid) || (pod != nullptr && pod->api_uid != pod->uid)) {
      return remedy("restart-static-pod");
    }
    const RemedyArguments name = {{"namespace", finding_.ns}, {"pod", finding_.pod}};
    return pod != nullptr && pod->has_controller ? remedy("delete-pod", name)
                                                 : remedy("replace-pod", name);
  }

  // The flags of a replay are about the copy, and not about the node that is to be repaired.
  [[nodiscard]] Remedy repair() const {
    const Installation own = state_.settings.replay ? Installation{} : state_.settings.installation;
    return remedy("repair", {{"cpuwarden", own.program},
                             {"id", finding_.id()},
                             {"fix_flags", own.fix_flags},
                             {"revert_flags", own.revert_flags}});
  }

  [[nodiscard]] Remedy repair_cgroup(std::string_view why_it_stays) const {
    return because(fmt::format("{} Find what rewrites it.", why_it_stays),
                   state_.settings.installation.may_write_cgroups ? repair() : recreate_pod());
  }

  [[nodiscard]] Remedy restart_kubelet() const {
    return around_.restart_is_safe() ? remedy("restart-kubelet", {{"unit", node_.kubelet_unit}})
                                     : remedy("hold-the-restart");
  }

  // A drain needs a running kubelet.
  [[nodiscard]] Remedy reset_checkpoint(std::string_view file) const {
    const Known<std::string> root = value_in(state_.next_kubelet_config.settings, kRootDirSetting);
    const bool may_have_pinned_pods =
        !state_.claims.is_current || std::ranges::any_of(state_.claims.pods, [&](const auto& pod) {
          return !is_gone(liveness_of(state_, pod.first));
        });
    const RemedyArguments arguments = {
        {"file", file},
        {"folder", root.is("") ? kDefaultRootDir : root.value_or("")},
        {"unit", node_.kubelet_unit},
        {"node", state_.host.name}};
    return may_have_pinned_pods && !around_.kubelet_is_down ? remedy("drain-for-reset", arguments)
                                                            : remedy("reset-checkpoint", arguments);
  }

  [[nodiscard]] Remedy for_affinity() const {
    const std::string root = node_.has_cgroup_v1 ? "/sys/fs/cgroup/cpuset" : "/sys/fs/cgroup";
    return finding_.resource == "piled_threads"
               ? remedy("spread-threads")
               : remedy("reset-affinity", {{"cgroup", root + finding_.object},
                                           {"online", node_.online},
                                           {"before", finding_.actual}});
  }

  [[nodiscard]] Remedy for_annotation() const {
    if (finding_.resource == kStallBudgetAnnotation) {
      return remedy("mend-stall-budget");
    }
    if (finding_.resource == kWaitBudgetAnnotation) {
      return remedy("mend-wait-budget");
    }
    if (finding_.resource != kEppAnnotation) {
      return remedy("leave-to-koordinator");
    }
    return state_.settings.epp.annotation_namespaces.contains(finding_.ns)
               ? remedy("mend-epp-annotation", {{"values", join(kEppNames, ", ")}})
               : remedy("allow-epp-annotation");
  }

  [[nodiscard]] Remedy for_conflict() const {
    if (finding_.ledger == kPowerLedger) {
      return remedy("match-reserved-cpus");
    }
    if (!finding_.per_cpu) {  // it is about the pod, which two ledgers pin
      return remedy("choose-one-owner");
    }
    return finding_.ledger == kKubeletCpuLedger
               ? because("The pod does not have them to itself.", recreate_pod())
               : remedy(wording_of(finding_.ledger).for_a_conflict);
  }

  [[nodiscard]] Remedy for_leak() const {
    if (finding_.ledger == kKubeletCpuLedger) {
      return is_info_ ? remedy("await-next-pod") : restart_kubelet();
    }
    if (finding_.ledger != kPowerLedger) {
      return remedy(wording_of(finding_.ledger).for_a_leak);
    }
    const PowerWorkload& workload =
        *std::ranges::find(state_.objects.workloads, finding_.subject, subject_of);
    if (workload.cpus_pointer.empty()) {
      return remedy("restart-power-agent");
    }
    const CpuSet held = finding_.cpus - unowned_cpus(state_, workload);
    return held.empty() ? remedy("edit-power-workload")
                        : remedy("spare-live-pod", {{"cpus", held.phrase()}});
  }

  [[nodiscard]] Remedy widen_ancestor() const {
    const std::string_view unit = split(finding_.object, '/').back();
    return node_.has_cgroup_v1 || !unit.ends_with(".slice") ||
                   !state_.topology.partitioned.value_or(CpuSet{}).empty()
               ? remedy("widen-cgroup")
               : remedy("widen-slice",
                        {{"unit", unit},
                         {"property",
                          finding_.resource == "mems" ? "AllowedMemoryNodes" : "AllowedCPUs"},
                         {"expected",
                          finding_.resource == "mems" ? finding_.expected : node_.online.str()},
                         {"actual", finding_.actual}});
  }

  [[nodiscard]] Remedy for_cpuset() const {
    if (!finding_.object.empty()) {
      return widen_ancestor();
    }
    if (finding_.resource == "cpus" && state_.claims.rivals.contains(finding_.pod_uid)) {
      return remedy("choose-one-owner");
    }
    if (is_info_ || finding_.expected.empty()) {
      return is_info_ ? remedy("drop-preserve-rule") : remedy("make-room");
    }
    const std::string_view ledger =
        state_.claims.confinement_of(finding_.pod_uid, finding_.container).ledger;
    return finding_.resource == "mems" || ledger == kKubeletCpuLedger
               ? repair_cgroup("The kubelet never reads a cpuset back, so this stays.")
               : remedy(wording_of(ledger).for_a_drift);
  }

  [[nodiscard]] Remedy for_epp() const {
    const bool is_managed = power_manager_applies(state_);
    if (is_info_) {
      return is_managed ? remedy("create-shared-profile") : remedy("declare-epp");
    }
    const int cpu = *finding_.cpus.begin();
    const EppHistory past = value_in(state_.epp_history, cpu);
    if (state_.has_dynamic_epp) {
      return remedy("stop-dynamic-epp");
    }
    if (past.refusal) {
      return remedy("mend-correction", {{"cause", past.refusal->cause}});
    }
    if (past.contested_until) {
      return remedy("choose-one-epp-owner");
    }
    CpuSet fixed;
    for (const int one : finding_.cpus) {
      fixed |= value_in(state_.cpufreq, one).governor_fixes_epp() ? CpuSet{one} : CpuSet{};
    }
    if (!fixed.empty()) {
      return remedy("free-epp-from-governor", {{"cpus", each_of(fixed)}});
    }
    return is_managed ? remedy("restart-power-agent")
                      : remedy("set-epp", {{"cpus", each_of(finding_.cpus)},
                                           {"expected", finding_.expected},
                                           {"actual", finding_.actual}});
  }

  [[nodiscard]] Remedy for_hugepages() const {
    if (finding_.object.empty()) {
      return remedy("find-hugepages");
    }
    const bool is_the_pods_own =
        finding_.object.starts_with(value_in(state_.cgroups, finding_.pod_uid).path);
    return because("Touching a page past the limit kills the process with SIGBUS.",
                   is_the_pods_own ? recreate_pod() : restart_kubelet());
  }

  // The pod has asked CRI-O already.
  [[nodiscard]] Remedy for_crios_interrupts() const {
    NodeTraits node = node_;
    node.crio_steers_irqs = false;
    return because("Check that the pod has the performance runtime class.",
                   remedy_for_interrupts(finding_.cpus, std::nullopt, node));
  }

  [[nodiscard]] Remedy remove_label() const {
    const StringMap labels = state_.objects.node.value_or(NodeObject{}).labels;
    return remedy("remove-label",
                  {{"node", state_.host.name},
                   {"label", finding_.object},
                   {"value", std::vector<std::string>{value_in(labels, finding_.object)}}});
  }

  [[nodiscard]] Remedy for_throttling() const {
    const bool would_have_no_quota =
        state_.objects.node.value_or(NodeObject{}).kubelet_minor >= kFirstWithoutPinnedQuota &&
        !state_.kubelet_config.exclusive_quota_gate.may_be(false);
    return would_have_no_quota
               ? because("This kubelet sets no quota on a new pod's exclusive CPUs.",
                         recreate_pod())
               : remedy("lift-pinned-quota");
  }

  [[nodiscard]] Remedy for_tuning() const {
    if (finding_.ledger == kPowerLedger) {
      return remedy("restart-power-agent");
    }
    if (finding_.resource == "irq_affinity") {
      return remedy("unban-interrupts");
    }
    return remedy("restore-crio-setting",
                  {{"cpus", each_of(finding_.cpus)},
                   {"expected", finding_.expected},
                   {"actual", finding_.actual},
                   {"file", finding_.resource == "governor" ? "cpufreq/scaling_governor"
                                                            : "power/pm_qos_resume_latency_us"}});
  }

  const Finding& finding_;
  const Circumstances& around_;
  const Snapshot& state_;
  const NodeTraits& node_;
  bool is_info_;
};

}  // namespace

bool awaits_the_kubelet(const Finding& finding) {
  const ClaimLedger* ledger = claim_ledger_named(finding.ledger);
  return info_of(finding.kind).cleared_by_kubelet && finding.ledger != kPowerLedger &&
         (ledger == nullptr || ledger->needs_kubelet);
}

Remedy remedy_for(const Finding& finding, const Circumstances& around) {
  return around.kubelet_is_down && awaits_the_kubelet(finding) ? remedy("start-kubelet-first")
                                                               : Advisor(finding, around).choose();
}

}  // namespace cpuwarden
