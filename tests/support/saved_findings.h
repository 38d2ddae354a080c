#pragma once

#include "agent/daemon/node/saved_findings.h"

namespace cpuwarden::test {

inline Result<Findings> load_findings(const std::string& state_folder, const std::string& boot_id) {
  Findings findings;
  const Status read = read_saved_findings(state_folder, boot_id,
                                          [&](const Finding& one) { findings.push_back(one); });
  return read ? Result<Findings>(findings) : propagate(read);
}

}  // namespace cpuwarden::test
