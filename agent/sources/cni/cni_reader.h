#pragma once

#include <map>
#include <optional>

#include "agent/base/text.h"
#include "agent/base/time.h"
#include "agent/io/host_paths.h"
#include "agent/sources/cni/cni_cache.h"

namespace cpuwarden {

// Reads host-local's address files and libcni's cache, in bounded time and memory.
class CniReader {
 public:
  static constexpr std::size_t kMostAddressFiles = 4096;  // opened for each network
  static constexpr Duration kLargeCacheInterval = 10min;

  static bool is_sandbox_id(std::string_view text) { return text.size() == 64 && is_hex(text); }

  explicit CniReader(HostPaths paths) : paths_(std::move(paths)) {}

  // Fails with ENOENT if there are neither address files nor a cache. With `waits`, a new empty
  // file is given time to be filled.
  Result<Cni> read(const SandboxIds& live, Now now, bool waits);

 private:
  [[nodiscard]] std::string cache_folder() const;
  [[nodiscard]] std::string on_host(const std::string& path) const;
  Status read_networks(const SandboxIds& live, WallTime filled_by, Cni& cni) const;

  HostPaths paths_;
  CniCache cache_;
  CniCache multus_cache_;
  Instant cache_due_;
};

}  // namespace cpuwarden
