// Whether a pod's sandbox lives, for the files that CNI keeps under its id.
#pragma once

#include <set>
#include <string>

#include "agent/node/state/cni.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// Whether it gives pods the address that the API shows. The agent's pod can't see the CNI config,
// but the pods' addresses tell too.
bool is_primary(const CniNetwork& network, const PodState& state);

class Sandboxes {
 public:
  explicit Sandboxes(const PodState& state);

  [[nodiscard]] const std::set<std::string, std::less<>>& with_cgroup() const {
    return with_cgroup_;
  }
  // CRI-O may run a pod with no sandbox process, and Kata hides its own. Then an id that no
  // record explains may be such a pod's.
  [[nodiscard]] bool may_be_hidden(const SandboxRecord& record) const;
  [[nodiscard]] bool is_gone(const std::string& id, const SandboxRecord& record) const;
  [[nodiscard]] bool may_one_be_starting() const { return !pods_showing_none_.empty(); }

 private:
  std::set<std::string, std::less<>> with_cgroup_;
  std::set<std::string> pods_showing_none_;
  bool some_run_without_ = false;
};

}  // namespace cpuwarden
