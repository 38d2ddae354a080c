// k0s starts the kubelet itself, with a folder and a config file in places of its own.
#pragma once

#include "agent/sources/kubelet_config/launch.h"

namespace cpuwarden {

// `arguments` are those of k0s.
Launch k0s_launch(const Words& arguments, const HostFiles& files);

}  // namespace cpuwarden
