// The devices that a ResourceQuota is charged for through ResourceClaims.
#pragma once

#include <string>
#include <string_view>

#include "agent/cluster/state/cluster.h"

namespace cpuwarden {

// The class that a key such as gpu.deviceclass.resource.k8s.io/devices counts. Empty for other
// keys.
std::string_view class_counted_by(std::string_view key);
// Whether any ResourceQuota has a key that claims could be charged to.
bool may_charge_claims(const ClusterObjects& objects);
// The same, by the DeviceClasses that there are.
bool charges_claims(const ClusterObjects& objects);
// What the namespace's claims add to one key, beyond what its pods are charged.
Quantity charge_of_claims(const ClusterObjects& objects, const std::string& ns,
                          std::string_view key);

}  // namespace cpuwarden
