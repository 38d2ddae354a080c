// What a cgroup is, judged by its name and its parent.
#pragma once

#include <cstdint>
#include <string_view>

#include "agent/node/state/cgroup.h"

namespace cpuwarden {

enum class CgroupRole : std::uint8_t {
  kHost,
  kKubepods,  // with the QoS classes
  kPod,
  kContainer,
  kKata,
  kInsidePod,  // a runtime's monitor, or anything below a container
};

struct CgroupPlace {
  CgroupRole role = CgroupRole::kHost;
  Account account;
  std::uint16_t depth_in_pod = 0;  // 0 for a pod's own cgroup, and outside pods
};

CgroupPlace place_of_child(const CgroupPlace& parent, std::string_view name);

}  // namespace cpuwarden
