#include "agent/sources/common/capture.h"

#include "agent/io/file.h"
#include "agent/io/json_writer.h"

namespace cpuwarden {

void Capture::copy(const std::string& from, const std::string& to) {
  if (const auto content = read_file(from)) {
    tar.add_file(to, *content);
  }
}

JsonRewrite Capture::renamed(NameOf kind) {
  return [this, kind](Json name) { return json_string(names.of(kind, name.text())); };
}

JsonRewrite Capture::with_keys_renamed(NameOf kind, JsonRewrite rewrite) {
  return each_member([this, kind](std::string_view key) { return names.of(kind, key); },
                     std::move(rewrite));
}

}  // namespace cpuwarden
