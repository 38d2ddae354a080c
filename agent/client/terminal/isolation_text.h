#pragma once

#include "agent/client/terminal/styled_text.h"
#include "agent/io/json.h"

namespace cpuwarden {

// What `isolation` prints, from its JSON.
Lines isolation_lines(Json report, std::size_t width, Reader reader);

// As for `check`: 1 for a gap above info, else 2 if the node could not be read, else 0.
int isolation_exit_status(Json report);

}  // namespace cpuwarden
