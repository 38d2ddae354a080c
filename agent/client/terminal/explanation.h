// What `explain` prints.
#pragma once

#include <string>

#include "agent/client/diagnosis/diagnosis.h"
#include "agent/client/terminal/styled_text.h"

namespace cpuwarden {

Lines explanation_lines(const MachineView& machine, const PodView& pod, const Diagnosis& diagnosis,
                        std::size_t width);
// `measurements` is JSON already.
std::string explanation_json(const MachineView& machine, const PodView& pod,
                             const Diagnosis& diagnosis, std::string_view measurements);

}  // namespace cpuwarden
