// libcni's cached results, one file for each network of each sandbox.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "agent/node/state/cni.h"
#include "agent/sources/cni/address_range.h"

namespace cpuwarden {

using SandboxIds = std::set<std::string, std::less<>>;

struct CachedResult {
  SandboxRecord record;
  std::vector<AddressRange> subnets;
};

// Empty if the file is missing or damaged; libcni does not write atomically.
CachedResult read_cached_result(const std::string& path);

// Multus keeps the results of its delegates beside libcni's own, in the same format.
std::string multus_folder_beside(const std::string& cache_folder);

// One pass over the names, whatever their number. It opens at most kCniSample files.
inline constexpr std::size_t kCniSample = 500;
Result<CniCache> read_cni_cache(const std::string& folder, const SandboxIds& live);

}  // namespace cpuwarden
