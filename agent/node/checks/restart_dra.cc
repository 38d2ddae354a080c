#include "agent/findings/finding.h"
#include "agent/node/checks/restart.h"

namespace cpuwarden {

// The kubelet holds this checkpoint against neither the machine nor its config.
RestartVerdict validate_dra_checkpoint(const PodState& state, const KubeletState& kubelet,
                                       const NeighbourState& neighbours) {
  RestartVerdict verdict{.ledger = kKubeletDraLedger, .file = std::string(kDraCheckpointName)};
  if (is_removed_at_start(state, kubelet, verdict.file)) {
    return verdict;
  }
  const SourceStatus& status = state.sources[Source::kKubeletDra];
  const Checksum checksum = neighbours.dra_checkpoint.checksum;
  if (const std::string* damage = find_in(kubelet.malformed, Source::kKubeletDra)) {
    verdict.refuse("the file is malformed: " + *damage);
  } else if (status.state == SourceState::kError) {
    verdict.doubts.push_back(status.detail);
  } else if (checksum == Checksum::kBad) {
    verdict.refuse("its checksum does not match its content, so it was edited or damaged");
  } else if (checksum == Checksum::kUnverified) {
    verdict.doubts.emplace_back("it is of an old format, whose checksum can't be verified");
  }
  if (!verdict.refusals.empty()) {
    discount_if_removed(state, kubelet, verdict);
  }
  return verdict;
}

}  // namespace cpuwarden
