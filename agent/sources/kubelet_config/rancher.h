// k3s and RKE2 build the kubelet's flags from `kubelet-arg`. Their config files also hold the
// cluster's token, so nothing else is kept from them, and no error quotes them.
#pragma once

#include <string>

#include "agent/sources/kubelet_config/launch.h"

namespace cpuwarden {

// `product` is "k3s" or "rke2", and `arguments` are its own.
Launch rancher_launch(const std::string& product, const Words& arguments, const Service& service,
                      HostFiles& files);
// Only what `kubelet-arg` sets in the usual config file is known.
Launch rancher_launch_without_unit(const std::string& product, HostFiles& files);

}  // namespace cpuwarden
