#pragma once

#include "agent/correct/corrector.h"

namespace cpuwarden {

Corrector tuning_corrector();

}  // namespace cpuwarden
