#pragma once

#include "agent/correct/corrector.h"

namespace cpuwarden {

Corrector address_corrector();

}  // namespace cpuwarden
