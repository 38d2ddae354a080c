// What findings say about a pod that two ledgers pin.
#pragma once

#include <string>

#include "agent/node/derive/claims.h"

namespace cpuwarden {

inline std::string mention_rival(const PodClaims& rival) {
  return fmt::format(", and {} gave it {}", wording_of(rival.ledger).keeper, rival.all().phrase());
}

}  // namespace cpuwarden
