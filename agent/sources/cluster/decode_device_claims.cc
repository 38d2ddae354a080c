#include <algorithm>

#include "agent/sources/cluster/decode_device_claims.h"

namespace cpuwarden {
namespace {

constexpr std::int64_t kMostDevicesInAClaim = 32;

std::int64_t most_devices(Json request) {
  const std::string mode = request["allocationMode"].text();
  if (mode == "All") {
    return kMostDevicesInAClaim;
  }
  return mode.empty() || mode == "ExactCount"
             ? std::clamp<std::int64_t>(request["count"].integer().value_or(1), 0, INT32_MAX)
             : 0;
}

}  // namespace

Result<std::string> decode_device_class(const ObjectRef& /*ref*/, Json object) {
  return object["spec"]["extendedResourceName"].text();
}

// A request with alternatives is charged the most that it could get of each class. Before v1beta2,
// one without has no `exactly`.
Result<DeviceClaim> decode_device_claim(const ObjectRef& ref, Json object) {
  DeviceClaim claim;
  for (const Json request : object["spec"]["devices"]["requests"].items()) {
    std::map<std::string, std::int64_t> by_class;
    const Json only = request["exactly"] ? request["exactly"] : request;
    for (const Json option :
         request["firstAvailable"] ? request["firstAvailable"].items() : std::vector{only}) {
      std::int64_t& most = by_class[option["deviceClassName"].text()];
      most = std::max(most, most_devices(option));
    }
    for (const auto& [name, count] : by_class) {
      claim.devices.emplace_back(SharedName(name), count);
    }
  }
  const Json metadata = object["metadata"];
  for (const Json owner : metadata["ownerReferences"].items()) {
    if (owner["kind"].text() == "Pod" &&
        metadata["annotations"]["resource.kubernetes.io/extended-resource-claim"].text() ==
            "true") {
      claim.made_for = ref.ns + "/" + owner["name"].text();
    }
  }
  return claim;
}

}  // namespace cpuwarden
