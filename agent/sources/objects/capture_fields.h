// The fields of API objects that checks use. A capture holds no others.
#pragma once

#include <string>
#include <string_view>

#include "agent/sources/common/capture.h"

namespace cpuwarden {

// As JSON.
std::string fields_in_use(const ObjectType& type, Json object, Capture& capture);

}  // namespace cpuwarden
