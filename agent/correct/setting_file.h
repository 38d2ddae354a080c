// Writing one value to a file of cgroupfs, sysfs or procfs.
#pragma once

#include <string>

#include "agent/correct/corrector.h"

namespace cpuwarden {

// False for a journal's target that could lead out of the folder that it is meant for.
bool is_plain_path(std::string_view target);
Attempt failure_of(const Error& error);
// As a shell command.
std::string spell_write(const std::string& path, const std::string& text);
// Writes `text`, and then expects `read_back` to give the change's new value.
Attempt write_setting(const std::string& path, const std::string& text, const Change& change,
                      const std::function<Result<std::string>()>& read_back);

}  // namespace cpuwarden
