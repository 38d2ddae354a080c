#pragma once

#include <map>
#include <set>
#include <string>

#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Tells an audit of only some pods whether an address has lost its sandbox, or has got it back. It
// opens only the address files that it has not seen with a live sandbox.
class AddressWatch {
 public:
  explicit AddressWatch(std::string networks_folder) : folder_(std::move(networks_folder)) {}

  // Call it at every audit. The answer only has a meaning if the audit lacks some pods.
  bool has_changed(const Snapshot& snapshot);

 private:
  void follow_sandboxes(const Snapshot& snapshot);
  void replace_sandboxes(const std::string& uid, const PodCgroup* pod);

  std::string folder_;
  std::map<std::string, std::set<std::string>> ids_by_pod_;
  std::set<std::string, std::less<>> live_ids_;
  std::map<std::string, std::map<std::string, std::string>> ids_by_address_;  // by network
  bool has_pod_changed_ = false;
};

}  // namespace cpuwarden
