// The format of --ignore-file, as docs/silencing.md describes it.
#pragma once

#include <string_view>

#include "agent/findings/ignore_rules.h"

namespace cpuwarden {

// Strict, since a field that was passed over would make its rule match more than was meant.
Result<IgnoreRules> parse_ignore_rules(std::string_view bytes);

}  // namespace cpuwarden
