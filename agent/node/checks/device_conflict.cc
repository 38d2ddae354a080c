#include "agent/base/text.h"
#include "agent/node/checks/checks.h"
#include "agent/node/derive/liveness.h"

namespace cpuwarden {

// The device checkpoint is cleaned up late, so a dead pod beside the new holder is normal.
Findings check_device_conflict(const PodState& state, const DeviceState& device_state) {
  Findings findings;
  for (const auto& [device, holders] : devices_held_twice(device_state.device_ledger)) {
    std::vector<std::string> uids;
    std::vector<std::string> names;
    for (const std::string& uid : holders) {
      if (liveness_of(state, uid) == Liveness::kAlive) {
        uids.push_back(uid);
        names.push_back(state.names.pod(uid).str());
      }
    }
    if (uids.size() < 2) {
      continue;
    }
    Finding& finding = findings.emplace_back(
        Finding{.subject = device.resource + " " + device.id,
                .severity = Severity::kCritical,
                .object = device.id,
                .resource = device.resource,
                .message = fmt::format("Device {} of {} is assigned to pods {}", device.id,
                                       device.resource, join(names, " and "))});
    finding.name_pod(uids.front(), state.names);
  }
  return findings;
}

}  // namespace cpuwarden
