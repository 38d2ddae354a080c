#pragma once

#include <map>
#include <string>

#include "agent/node/state/neighbours.h"
#include "agent/sources/common/parsed_file.h"

namespace cpuwarden {

using ClaimedCpus = decltype(DraCpuLedger::claims);

// Reads the CPU driver's specs from the folder that all CDI vendors share.
class CdiReader {
 public:
  Result<DraCpuLedger> read(const std::string& folder, WallTime now);

 private:
  std::map<std::string, ParsedFile<ClaimedCpus>> files_;  // by name
};

std::string format_cdi_spec(const ClaimedCpus& claims);

}  // namespace cpuwarden
