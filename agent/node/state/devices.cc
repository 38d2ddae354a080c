#include "agent/node/state/devices.h"

#include <vector>

#include "agent/base/text.h"

namespace cpuwarden {

bool is_pci_address(std::string_view id) {
  const auto parts = split(id, ':');
  return id.size() == 12 && parts.size() == 3 && is_hex(parts[0]) && is_hex(parts[1]) &&
         id[10] == '.' && is_hex(id.substr(8, 2)) && is_hex(id.substr(11));
}

DeviceLedger devices_held_twice(const DeviceLedger& ledger) {
  struct Uses {
    std::vector<std::string> resources;
    std::set<std::string> holders;
  };
  std::map<DeviceId, Uses> by_device;
  for (const auto& [device, holders] : ledger) {
    Uses& uses = by_device[{is_pci_address(device.id) ? "" : device.resource, device.id}];
    uses.resources.push_back(device.resource);
    uses.holders.insert(holders.begin(), holders.end());
  }
  DeviceLedger shared;
  for (auto& [device, uses] : by_device) {
    if (uses.holders.size() > 1) {
      shared[{join(uses.resources, ","), device.id}] = std::move(uses.holders);
    }
  }
  return shared;
}

}  // namespace cpuwarden
