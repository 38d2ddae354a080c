#pragma once

#include <string>

#include "agent/base/result.h"

namespace cpuwarden {

// Which hierarchies are mounted under the cgroup folder, told by their files so that copies work.
struct CgroupLayout {
  bool v1 = false;      // or hybrid: either way the cpuset controller is on v1
  bool live = false;    // the running kernel's, not a copy
  std::string root;     // the cgroup folder itself
  std::string cpuset;   // the hierarchy in which pods are looked for
  std::string unified;  // on hybrid, where systemd's units are

  [[nodiscard]] std::string folder_of(std::string_view controller) const {
    return v1 ? fmt::format("{}/{}", root, controller) : root;
  }
  bool operator==(const CgroupLayout&) const = default;
};

Result<CgroupLayout> detect_cgroup_layout(const std::string& root);

}  // namespace cpuwarden
