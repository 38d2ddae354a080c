// What CNI plugins and libcni keep on disk.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/names.h"
#include "agent/base/text.h"
#include "agent/base/time.h"

namespace cpuwarden {

// From libcni's cached result. Every field is empty if the result is missing or unreadable.
struct SandboxRecord {
  std::string pod_uid;
  PodName pod;
  bool foreign = false;  // made by another runtime than the kubelet's
};

// An address whose sandbox has no cgroup.
struct HeldAddress {
  std::string address;
  std::string path;
  std::string sandbox_id;  // empty if the file has been empty for a while
  SandboxRecord record;
  WallTime modified;
  std::optional<std::uint64_t> room;  // the addresses still free in its range
};

struct CniNetwork {
  bool for_pods = false;
  bool primary = false;  // this network gives pods the address that the API shows
  std::vector<HeldAddress> unmatched;
  std::vector<std::string> live_addresses;  // only if some are unmatched
};

// The cached results whose sandbox has no cgroup.
struct CniCache {
  std::string path;
  std::vector<std::pair<std::string, SandboxRecord>> sampled;  // by sandbox id
  std::size_t unread = 0;                                      // past the sample
};

struct Cni {
  std::map<std::string, CniNetwork> networks;
  CniCache cache;
  CniCache multus_cache;
};

// Multus names a pod's further interfaces net1, net2 and so on. Other runtimes use ethN.
inline bool is_multus_interface(std::string_view name) {
  return strip_prefix(name, "net") && parse_number<unsigned>(name).has_value();
}

}  // namespace cpuwarden
