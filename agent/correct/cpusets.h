#pragma once

#include "agent/correct/corrector.h"

namespace cpuwarden {

Corrector cpuset_corrector();

}  // namespace cpuwarden
