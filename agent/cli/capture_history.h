#pragma once

#include "agent/sources/common/capture.h"

namespace cpuwarden {

// Adds the latest events and the longest stalls from the state folder, as their routes give them.
void capture_history(Capture& capture);

}  // namespace cpuwarden
