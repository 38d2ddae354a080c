#include "agent/sources/kubelet/device_checkpoint.h"

#include "agent/io/file.h"
#include "agent/io/json.h"

namespace cpuwarden {

Result<DeviceLedger> read_device_checkpoint(const HostPaths& paths) {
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
  DeviceLedger ledger;
  for (const Json entry : (*document)["Data"]["PodDeviceEntries"].items()) {
    std::vector<Json> lists = {
        entry["DeviceIDs"]};  // one list before 1.21, then one for each NUMA node
    for (const auto& [node, ids] : entry["DeviceIDs"].members()) {
      lists.push_back(ids);
    }
    for (const Json list : lists) {
      for (const Json id : list.items()) {
        ledger[{.resource = entry["ResourceName"].text(), .id = id.text()}].insert(
            entry["PodUID"].text());
      }
    }
  }
  return ledger;
}

}  // namespace cpuwarden
