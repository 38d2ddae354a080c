#include "agent/report/correction.h"

#include <fmt/core.h>

namespace cpuwarden {

std::string Correction::describe() const {
  if (outcome == Outcome::kNotNeeded) {
    return "there was no longer a need to " + change;
  }
  if (failed()) {
    return fmt::format("could not {}: {}", change, cause);
  }
  return outcome == Outcome::kDryRun ? "would " + change : change;
}

}  // namespace cpuwarden
