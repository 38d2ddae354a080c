#pragma once

#include <sys/types.h>

#include "agent/base/text.h"
#include "agent/io/environment.h"
#include "agent/io/file.h"
#include "tests/support/must.h"
#include "tests/support/scratch.h"

namespace cpuwarden::test {

// A sanitizer keeps freed memory and reserves terabytes, so sizes then mean nothing.
inline bool is_sanitized() { return !environment("CPUWARDEN_SANITIZED").empty(); }

// `field` is VmRSS:, or VmHWM: for the peak.
inline double status_megabytes(pid_t pid, std::string_view field = "VmRSS:") {
  const auto kibibytes = number_after(read_text(fmt::format("/proc/{}/status", pid)), field);
  return static_cast<double>(kibibytes.value()) * 1024 / 1e6;
}

inline std::size_t descriptors_of(pid_t process) {
  return must(list_folder(fmt::format("/proc/{}/fd", process))).size();
}

}  // namespace cpuwarden::test
