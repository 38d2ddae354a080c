// What findings say about a pod that two ledgers pin.
#pragma once

#include <string>

#include "agent/node/derive/claims.h"

namespace cpuwarden {

inline constexpr const char* kTwoOwnersAdvice =
    "Each writes the cpuset, and keeps other pods off only its own CPUs. Let one of them pin on "
    "this node, usually by setting the kubelet's CPU policy to none, and then delete the pod.";

inline std::string mention_rival(const PodClaims& rival) {
  return fmt::format(", and {} gave it {}", wording_of(rival.ledger).keeper, rival.all().phrase());
}

}  // namespace cpuwarden
