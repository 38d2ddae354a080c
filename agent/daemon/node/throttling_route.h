#pragma once

#include <string>

#include "exporters/http/routes.h"

namespace cpuwarden {

// Audits read the throttling only of pinned pods, and this route reads any pod's.
SlowRoute throttling_route(std::string cgroupfs);

}  // namespace cpuwarden
