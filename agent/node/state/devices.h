// The devices that the kubelet's device manager has handed out.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include "agent/base/cpu_set.h"

namespace cpuwarden {

struct DeviceId {
  std::string resource;
  std::string id;

  auto operator<=>(const DeviceId&) const = default;
};

// The UIDs that hold each device.
using DeviceLedger = std::map<DeviceId, std::set<std::string>>;

using DeviceNodes = std::map<DeviceId, CpuSet>;

// One device of one container.
struct DeviceGrant {
  std::string pod_uid;
  std::string container;
  DeviceId device;
  CpuSet nodes;             // its NUMA nodes; empty if it has none
  bool is_aligned = false;  // the kubelet knew them; if not, they are from sysfs
};

// "0000:3b:02.1".
bool is_pci_address(std::string_view id);

// The devices that have more than one holder. A PCI function is one device under any resource name,
// and its `resource` then lists them all.
DeviceLedger devices_held_twice(const DeviceLedger& ledger);

}  // namespace cpuwarden
