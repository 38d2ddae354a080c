#pragma once

#include <string>
#include <string_view>

#include "agent/base/result.h"
#include "agent/base/time.h"

namespace cpuwarden {

// One unary call to a server on a Unix socket. Both messages are encoded protobuf.
Result<std::string> call_grpc(const std::string& socket, std::string_view method,
                              std::string_view request, Duration timeout);

}  // namespace cpuwarden
