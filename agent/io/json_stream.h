#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "agent/io/json.h"

namespace cpuwarden {

// Reads a JSON object of any size. Each object in its array `list` goes to `visit` and is then
// dropped. Returns the rest.
Result<Document> stream_json_list(const std::string& path, std::string_view list,
                                  const std::function<Status(Json)>& visit);

}  // namespace cpuwarden
