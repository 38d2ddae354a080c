#pragma once

#include <string>
#include <string_view>

#include "agent/kube/connection.h"

namespace cpuwarden {

// Makes a libcurl handle verify the server as kubectl does, and show the client's certificate.
Status set_tls_options(void* easy, const Connection& connection);

std::string encode_base64(std::string_view bytes);
Result<std::string> decode_base64(std::string_view text);

}  // namespace cpuwarden
