#include "agent/base/version.h"

namespace cpuwarden {

std::string_view version() { return CPUWARDEN_VERSION; }

}  // namespace cpuwarden
