#pragma once

#include <optional>
#include <string>

#include "tests/simulation/flaw.h"
#include "tests/simulation/invariants.h"

namespace cpuwarden::test {

// Plays the history of one seed. Returns the invariant that it broke, the seed, and what led there.
std::optional<std::string> play_history(std::uint64_t seed, Flaw flaw, const NodeFiles& files,
                                        Tally& tally);

}  // namespace cpuwarden::test
