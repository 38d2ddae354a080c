#include "agent/sources/cluster/decode_volcano.h"
#include "agent/sources/objects/decode.h"

namespace cpuwarden {

Result<VolcanoQueue> decode_volcano_queue(const ObjectRef& /*ref*/, Json object) {
  auto allocated = decode_resources(object["status"]["allocated"]);
  auto capability =
      allocated ? decode_resources(object["spec"]["capability"]) : propagate(allocated);
  if (!capability) {
    return propagate(capability);
  }
  return VolcanoQueue{object["spec"]["parent"].text(), std::move(*allocated),
                      std::move(*capability)};
}

Result<PodGroup> decode_pod_group(const ObjectRef& /*ref*/, Json object) {
  const bool reserves = object["status"]["phase"].text() == "Inqueue";
  auto reserved = decode_resources(reserves ? object["spec"]["minResources"] : Json{});
  if (!reserved) {
    return propagate(reserved);
  }
  // Volcano repeats each amount under the keys of a ResourceQuota, and counts pods.
  std::erase_if(*reserved, [](const auto& entry) {
    const std::string& key = entry.first;
    return entry.second.is_zero() || key.starts_with("requests.") || key.starts_with("limits.") ||
           key == "pods" || key == "count/pods";
  });
  const std::string queue = object["spec"]["queue"].text();
  return PodGroup{
      .queue = SharedName(queue.empty() ? "default" : queue),
      .reserved = std::move(*reserved),
      .created =
          parse_rfc3339(object["metadata"]["creationTimestamp"].text()).value_or(WallTime{})};
}

}  // namespace cpuwarden
