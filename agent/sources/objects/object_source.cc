#include "agent/sources/objects/object_source.h"

namespace cpuwarden {

std::optional<Connection> connection_for(const SourceOptions& options, bool replay) {
  // A copy is of some other node or moment than the cluster that we happen to run in.
  return options.connection || replay || !options.object_files.empty() ? options.connection
                                                                       : in_cluster_connection();
}

ObjectSource::ObjectSource(const SourceOptions& options, std::string node, bool replay)
    : node_(std::move(node)) {
  if (!options.reads_objects) {
    return;
  }
  if (!options.object_files.empty()) {
    saved_.emplace(options.object_files);
    return;
  }
  if (const auto connection = connection_for(options, replay)) {
    api_ = std::make_unique<ApiThread>(*connection, node_);
    api_->await_first_view(options.is_resident ? 3s : 15s);
  }
}

bool ObjectSource::read(Snapshot& snapshot) {
  static const SourceStatus kNoAccess =
      SourceStatus::absent("there is no API access; pass --kubeconfig or --objects");
  static const auto kNothing =
      std::make_shared<const ObjectView>(ObjectView{.pods = kNoAccess, .power = kNoAccess});
  std::shared_ptr<const ObjectView> view = saved_ ? saved_->view(node_) : kNothing;
  if (api_) {
    api_->acknowledge_update();
    view = api_->view();
  }
  if (std::exchange(taken_, view) == view) {
    return false;
  }
  snapshot.objects = view->objects;
  snapshot.objects_are_live = view->live;
  snapshot.objects_confirmed_at = view->confirmed_at;
  snapshot.sources[Source::kPods] = view->pods;
  snapshot.sources[Source::kPower] = view->power;
  return true;
}

}  // namespace cpuwarden
