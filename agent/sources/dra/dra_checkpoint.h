// The kubelet's dra_manager_state.
#pragma once

#include <string>
#include <string_view>

#include "agent/base/result.h"
#include "agent/node/state/neighbours.h"

namespace cpuwarden {

// Fails with kMalformed if the kubelet could not load it either.
Result<DraCheckpoint> parse_dra_checkpoint(std::string_view text);
// A checkpoint with only these claims, whose checksum is as right or as wrong as the original's.
std::string format_dra_checkpoint(const DraCheckpoint& checkpoint);

}  // namespace cpuwarden
