#pragma once

#include "agent/correct/corrector.h"

namespace cpuwarden {

Corrector cpu_quota_corrector();

}  // namespace cpuwarden
