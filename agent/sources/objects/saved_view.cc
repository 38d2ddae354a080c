#include "agent/sources/objects/saved_view.h"

#include <algorithm>
#include <set>

#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/sources/objects/decode_power.h"
#include "agent/sources/objects/node_store.h"

namespace cpuwarden {
namespace {

SourceStatus status_of_pods(const std::set<std::string>& kinds, const Objects& objects,
                            const std::string& node) {
  if (kinds.contains("Node") && !objects.node) {
    return SourceStatus::error(
        fmt::format("--objects holds no Node named {}; check --node-name", excerpt(node)));
  }
  if (!kinds.contains("Pod") || !objects.node) {
    return SourceStatus::absent(
        "--objects lacks the Node or its pods; save `kubectl get nodes,pods -A -o yaml`");
  }
  return SourceStatus::ok("from --objects");
}

}  // namespace

ObjectView read_saved_view(const std::vector<std::string>& paths, const std::string& node,
                           const ObjectVisitor& also_visit) {
  NodeStore store(node);
  std::set<std::string> kinds;
  bool has_power = false;
  ObjectView view;
  for (const std::string& path : paths) {
    Status status = visit_saved_objects(path, [&](const ObjectType& type, Json object) {
      store.put(type, object);
      if (also_visit) {
        also_visit(type, object);
      }
      kinds.insert(type.group + type.kind);
      has_power = has_power || (is_power_type(type) && type.kind != "PowerProfile");
    });
    view.objects = {};
    if (const Status decoded = status ? store.add_to(view.objects) : Status{}; !decoded) {
      status = fail("{}: {}", path, decoded.error().message);
    }
    if (!status) {  // the unreadable file may have held objects of either source
      const SourceStatus error = SourceStatus::error(status.error().message);
      return {.pods = error, .power = error};
    }
  }
  select_workloads(view.objects, node);
  view.pods = status_of_pods(kinds, view.objects, node);
  view.power = has_power ? SourceStatus::ok("from --objects")
                         : SourceStatus::absent("--objects holds no power manager's workloads");
  return view;
}

std::shared_ptr<const ObjectView> SavedObjects::view(const std::string& node) {
  std::vector<WallTime> modified;
  modified.reserve(paths_.size());
  for (const std::string& path : paths_) {
    modified.push_back(file_info(path).value_or(FileInfo{}).modified);
  }
  if (!view_ || (modified != modified_ && std::ranges::none_of(paths_, is_stream))) {
    modified_ = std::move(modified);
    view_ = std::make_shared<ObjectView>(read_saved_view(paths_, node));
  }
  return view_;
}

}  // namespace cpuwarden
