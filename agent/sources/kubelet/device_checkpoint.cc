#include "agent/sources/kubelet/device_checkpoint.h"

#include <algorithm>
#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/io/json.h"

namespace cpuwarden {

namespace {

// A plugin need not tell the kubelet where a device is. -1 stands for nowhere, also in sysfs.
void add_grant(Json entry, std::string_view node, const std::string& id, const HostPaths& paths,
               std::vector<DeviceGrant>& grants) {
  DeviceGrant grant{
      entry["PodUID"].text(), entry["ContainerName"].text(), {entry["ResourceName"].text(), id}};
  int number = parse_number<int>(node).value_or(-1);
  grant.is_aligned = number >= 0;
  if (!grant.is_aligned && is_pci_address(id)) {
    const auto text = read_value(fmt::format("{}/bus/pci/devices/{}/numa_node", paths.sysfs, id));
    number = parse_number<int>(text.value_or("")).value_or(-1);
  }
  // A device on several nodes is listed under each.
  const auto same = std::ranges::find_if(
      grants, [&](const DeviceGrant& one) { return one.device == grant.device; });
  DeviceGrant& kept = same != grants.end() ? *same : grants.emplace_back(std::move(grant));
  if (number >= 0 && number < CpuSet::kLimit) {
    kept.nodes.add(number);
  }
}

}  // namespace

Result<DeviceState> read_device_checkpoint(const HostPaths& paths) {
  const std::string path = paths.device_plugins + "/kubelet_internal_checkpoint";
  const auto text = read_file(path);
  if (!text) {
    return propagate(text);
  }
  const auto document = Document::parse(*text);
  if (!document || !(*document)["Data"].is_object()) {
    return fail("{}: {}; the kubelet writes it anew when a device plugin registers", path,
                document ? "it has no Data" : document.error().message);
  }
  DeviceState state;
  for (const Json entry : (*document)["Data"]["PodDeviceEntries"].items()) {
    auto lists = entry["DeviceIDs"].members();
    lists.emplace_back("",
                       entry["DeviceIDs"]);  // one list before 1.21, then one for each NUMA node
    std::vector<DeviceGrant> grants;
    for (const auto& [node, list] : lists) {
      for (const Json id : list.items()) {
        add_grant(entry, node, id.text(), paths, grants);
      }
    }
    for (DeviceGrant& grant : grants) {
      state.device_ledger[grant.device].insert(grant.pod_uid);
      state.device_grants.push_back(std::move(grant));
    }
  }
  for (const auto& [resource, ids] : (*document)["Data"]["RegisteredDevices"].members()) {
    for (const Json id : ids.items()) {
      state.registered_devices.insert({std::string(resource), id.text()});
    }
  }
  return state;
}

}  // namespace cpuwarden
