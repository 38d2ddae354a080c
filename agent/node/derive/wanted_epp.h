// The EPP that each CPU should have. It follows from what is declared and who owns the CPU,
// never from what sysfs holds.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// True if flags or a power manager say what EPP is wanted.
bool epp_is_declared(const PodState& state);

// A CPU that is left out has no wanted value, and is never written.
std::map<int, WantedEpp> derive_wanted_epp(const Snapshot& snapshot);

}  // namespace cpuwarden
