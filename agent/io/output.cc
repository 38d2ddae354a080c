#include "agent/io/output.h"

#include <cerrno>
#include <cstdio>

#include "agent/io/file.h"
#include "agent/io/log.h"

namespace cpuwarden {

bool print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return true;
  }
  if (errno != EPIPE) {
    log::error("cannot write the output", {{"cause", errno_text(errno)}});
  }
  return false;
}

}  // namespace cpuwarden
