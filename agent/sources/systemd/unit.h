// What a systemd service would run, from its unit, drop-ins and environment files.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "agent/base/known.h"
#include "agent/sources/systemd/host_files.h"

namespace cpuwarden {

// One argument of a command, after variables were expanded.
struct Word {
  std::string text;  // only the word's start, if the rest is unknown
  std::string origin;
  std::string unknown_because;  // set if a variable in it could not be resolved
  bool may_split = false;       // that variable may stand for any number of words
};

using Words = std::vector<Word>;

// A service's environment may hold tokens, so it must not outlive the reading of the settings.
struct Service {
  Words start;                      // ExecStart
  std::vector<Words> between_runs;  // what runs after a stop or before a start
  std::map<std::string, Known<std::string>, std::less<>> environment;
  std::string unread_environment;     // set if an environment file could not be read
  std::string last_environment_file;  // whose settings win; empty if it could not be read

  [[nodiscard]] Known<std::string> variable(std::string_view name) const;
};

// Fails with ENOENT if there is no such unit, or it is masked. `stock_unit` is the text to use if
// only drop-ins are there.
Result<Service> load_service(const std::string& name, HostFiles& files,
                             std::string_view stock_unit = {});
bool is_enabled(const std::string& name, const HostFiles& files);

}  // namespace cpuwarden
