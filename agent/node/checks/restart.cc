#include "agent/node/checks/restart.h"

#include <algorithm>

#include "agent/base/lookup.h"
#include "agent/findings/finding.h"
#include "agent/findings/make_remedy.h"

namespace cpuwarden {
namespace {

void validate_checksum(Checksum checksum, const PodState& state, const KubeletState& kubelet,
                       RestartVerdict& verdict) {
  const int minor = kubelet.next_minor != 0
                        ? kubelet.next_minor
                        : state.objects.node.value_or(NodeObject{}).kubelet_minor;
  const Known<bool>& gate = next_config(state, kubelet).pod_level_managers;
  const auto accept_if = [&](bool is_accepted, std::string reason) {
    if (minor == 0) {
      verdict.doubts.push_back(std::move(reason));
    } else if (!is_accepted) {
      verdict.refuse(std::move(reason));
    }
  };
  switch (checksum) {
    case Checksum::kGood:
      break;
    case Checksum::kGoodWithPodLevel:
      if (!gate.is(true) || (minor != 0 && minor < 36)) {
        accept_if(minor >= 37,
                  "its checksum is one that a kubelet before 1.37 accepts only with the gate "
                  "PodLevelResourceManagers on");
      }
      break;
    case Checksum::kBad:
      verdict.refuse("its checksum does not match its content, so it was edited or damaged");
      break;
    case Checksum::kUnverified:
      verdict.doubts.emplace_back("its checksum could not be verified, because it has a null list");
      break;
    case Checksum::kGoodUntil136:
      accept_if(minor <= 36,
                "its checksum is of an old kind, which only kubelets up to 1.36 accept");
      break;
    case Checksum::kSkippedFrom136:
      accept_if(minor >= 36, "its checksum is 0, which only kubelets from 1.36 on accept");
      break;
  }
}

}  // namespace

std::string RestartVerdict::advice() const {
  if (ledger == kAdmissionLedger || ledger == kKubeletConfigLedger) {
    return (ledger == kAdmissionLedger ? remedy("drain-first") : remedy("correct-settings"))
        .summary;
  }
  const RemedyArguments named = {{"file", file}};
  return (std::ranges::any_of(refusals, &Refusal::of_config)
              ? remedy("correct-kubelet-config", named)
              : remedy("drain-for-reset", named))
      .summary;
}

void refuse_by_release(const std::vector<int>& releases, bool (*holds)(int minor),
                       std::string reason, RestartVerdict& verdict) {
  if (std::ranges::all_of(releases, holds)) {
    verdict.refuse(std::move(reason));
  } else if (std::ranges::any_of(releases, holds)) {
    verdict.doubts.push_back(reason + "; that depends on the release, so pass --target");
  }
}

std::vector<RestartVerdict> judge_restart(const Snapshot& snapshot) {
  return {call_with_parts(validate_cpu_checkpoint, snapshot),
          call_with_parts(validate_memory_checkpoint, snapshot),
          call_with_parts(validate_dra_checkpoint, snapshot),
          call_with_parts(validate_resource_files, snapshot),
          call_with_parts(validate_config, snapshot),
          validate_running_pods(snapshot)};
}

RestartVerdict validate_resource_files(const CpuState& state, const KubeletState& kubelet,
                                       const MemoryState& memory_state,
                                       const ResourceFileState& files) {
  RestartVerdict verdict{.ledger = kKubeletResourcesLedger, .file = "allocated_pods_state"};
  if (!files.damaged_files.empty()) {
    const auto& [name, damage] = *files.damaged_files.begin();
    verdict.file = name;
    refuse_by_release(
        next_releases(state, kubelet, memory_state), [](int minor) { return minor >= 33; }, damage,
        verdict);
  }
  for (const auto& [name, error] : files.unread_files) {
    verdict.doubts.push_back(error);
  }
  return verdict;
}

const KubeletConfig& next_config(const AuditContext& state, const KubeletState& kubelet) {
  static const KubeletConfig kUnknown;
  return state.sources.failed(Source::kKubeletConfig) ? kUnknown : kubelet.next_kubelet_config;
}

bool is_removed_at_start(const AuditContext& state, const KubeletState& kubelet,
                         std::string_view file) {
  return next_config(state, kubelet).removed_at_start.value_or({}).contains(std::string(file));
}

bool validate_head(const CheckpointHead& head, const PodState& state, const KubeletState& kubelet,
                   RestartVerdict& verdict) {
  const Sources& sources = state.sources;
  if (is_removed_at_start(state, kubelet, verdict.file)) {
    return false;
  }
  if (const std::string* damage = find_in(kubelet.malformed, head.source)) {
    verdict.refuse("the file is malformed: " + *damage);
    return false;
  }
  if (sources.failed(head.source)) {
    verdict.doubts.push_back(sources[head.source].detail);
  }
  if (!sources.ok(head.source)) {
    return false;
  }
  validate_checksum(head.checksum, state, kubelet, verdict);
  const KubeletConfig& config = next_config(state, kubelet);
  if (head.has_pod_entries && config.pod_level_managers.is(false)) {
    verdict.refuse("it has pod-level entries, and the gate PodLevelResourceManagers is now off");
  } else if (head.has_pod_entries) {
    verdict.knows(config.pod_level_managers, "whether pod-level entries are accepted");
  }
  const Known<std::string>& policy = config.*head.configured_policy;
  if (policy.may_be(std::string(head.policy))) {
    return true;
  }
  const bool is_default = value_in(config.settings, head.config_field).is("");
  verdict.refuse(fmt::format("it was written under policy {}, and {} is now {}{}", head.policy,
                             head.config_field, is_default ? "unset, which means " : "",
                             policy.value()));
  return false;
}

void discount_if_removed(const AuditContext& state, const KubeletState& kubelet,
                         RestartVerdict& verdict) {
  if (state.sources.failed(Source::kKubeletConfig)) {
    verdict.doubts = {state.sources[Source::kKubeletConfig].detail};
    return;
  }
  const auto& removed = next_config(state, kubelet).removed_at_start;
  std::erase_if(verdict.refusals, [&](const Refusal& refusal) {
    const bool is_in_doubt = !refusal.of_config && !removed.is_known();
    if (is_in_doubt) {
      verdict.doubts.push_back(fmt::format("{}; but {}", refusal.reason, removed.note()));
    }
    return is_in_doubt;
  });
}

}  // namespace cpuwarden
