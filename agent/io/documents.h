// Files as people save them: YAML or JSON, one document or several, in UTF-8 or UTF-16, with or
// without a byte-order mark, comments or CRLF.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "agent/io/file.h"
#include "agent/io/json.h"
#include "agent/io/yaml.h"

namespace cpuwarden {

// Empty documents are left out.
Result<std::vector<Document>> parse_documents(std::string_view bytes,
                                              RepeatedKeys repeated_keys = RepeatedKeys::kRefused);
// Errors name the file.
Result<std::vector<Document>> read_documents(const std::string& path,
                                             std::size_t limit = kFileLimit);

}  // namespace cpuwarden
