#pragma once

#include "agent/correct/corrector.h"

namespace cpuwarden {

Corrector cpu_weight_corrector();

}  // namespace cpuwarden
