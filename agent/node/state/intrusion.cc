#include "agent/node/state/intrusion.h"

#include <algorithm>
#include <array>

#include "agent/base/text.h"

namespace cpuwarden {

// A runtime starts itself anew through /proc/self/exe, and then from a sealed copy. The kernel
// names that copy after its memfd, or before Linux 6.14 after its descriptor's number.
bool is_container_runtime(std::string_view process) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"runc", "crun", "conmon", "exe", "runc_clon", "crun_clon"});
  strip_prefix(process, "memfd:");
  const std::string_view program = process.substr(0, process.find_first_of(": "));
  return std::ranges::count(kNames, program) > 0 || parse_number<unsigned>(program).has_value();
}

}  // namespace cpuwarden
