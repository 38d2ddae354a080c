#pragma once

#include <cstdlib>
#include <string>

namespace cpuwarden {

// Empty if the variable is not set. Nothing changes the environment, so any thread may ask.
inline std::string environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

}  // namespace cpuwarden
