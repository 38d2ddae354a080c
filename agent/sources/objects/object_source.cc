#include "agent/sources/objects/object_source.h"

namespace cpuwarden {
namespace {

ObjectUpdate update_to(ObjectView view, const Objects& known) {
  ObjectUpdate update;
  for (const auto& [uid, pod] : known.pods) {
    if (!view.objects.pods.contains(uid)) {
      update.pods[uid].reset();
    }
  }
  for (auto& [uid, pod] : std::exchange(view.objects.pods, {})) {
    if (const Pod* before = find_in(known.pods, uid); before == nullptr || *before != pod) {
      update.pods[uid] = std::move(pod);
    }
  }
  update.view = std::move(view);
  return update;
}

// A capture of version 1 blanked the value of cpu-shared.crio.io, and dropped
// cpu-load-balancing.crio.io. Pods set that one along with irq-load-balancing.crio.io.
ObjectView migrated_from_capture_1(ObjectView view) {
  for (auto& [uid, pod] : view.objects.pods) {
    for (auto& [key, value] : pod.annotations) {
      value = key.starts_with(kSharedCpusAnnotation) ? "enable" : value;
    }
    if (pod.annotations.contains(kIrqAnnotation)) {
      pod.annotations.emplace(kLoadBalancingAnnotation, "disable");
    }
  }
  return view;
}

bool apply_update(ObjectUpdate update, Snapshot& snapshot, std::set<std::string>& changed_pods) {
  auto pods = std::exchange(snapshot.objects.pods, {});
  for (auto& [uid, pod] : update.pods) {
    changed_pods.insert(uid);
    if (pod) {
      pods[uid] = std::move(*pod);
    } else {
      pods.erase(uid);
    }
  }
  ObjectView& view = update.view;
  Sources& sources = snapshot.sources;
  const bool differs = snapshot.objects != view.objects || sources[Source::kPods] != view.pods ||
                       sources[Source::kPower] != view.power;
  snapshot.objects = std::move(view.objects);
  snapshot.objects.pods = std::move(pods);
  snapshot.objects_are_live = view.live;
  snapshot.objects_confirmed_at = view.confirmed_at;
  sources[Source::kPods] = view.pods;
  sources[Source::kPower] = view.power;
  return differs;
}

}  // namespace

std::optional<Connection> connection_for(const SourceOptions& options, bool replay) {
  // A copy is of some other node or moment than the cluster that we happen to run in.
  return options.connection || replay || !options.object_files.empty() ? options.connection
                                                                       : in_cluster_connection();
}

ObjectSource::ObjectSource(const SourceOptions& options, std::string node, bool replay)
    : node_(std::move(node)), is_capture_1_(options.has_objects_of_capture_1) {
  if (!options.reads_objects) {
    return;
  }
  if (!options.object_files.empty()) {
    saved_.emplace(options.object_files);
    return;
  }
  if (const auto connection = connection_for(options, replay)) {
    api_ = std::make_unique<ApiThread>(
        *connection, node_, options.is_resident ? FirstList::kCached : FirstList::kPaged);
    api_->await_first_view(options.is_resident ? 3s : 15s);
  }
}

bool ObjectSource::read(Snapshot& snapshot, std::set<std::string>& changed_pods) {
  static const SourceStatus kNoAccess =
      SourceStatus::absent("there is no API access; pass --kubeconfig or --objects");
  static const auto kNothing =
      std::make_shared<const ObjectView>(ObjectView{.pods = kNoAccess, .power = kNoAccess});
  if (api_) {
    api_->acknowledge_update();
    auto update = api_->take_update();
    return update && apply_update(std::move(*update), snapshot, changed_pods);
  }
  const std::shared_ptr<const ObjectView> view = saved_ ? saved_->view(node_) : kNothing;
  return std::exchange(taken_, view) != view &&
         apply_update(
             update_to(is_capture_1_ ? migrated_from_capture_1(*view) : *view, snapshot.objects),
             snapshot, changed_pods);
}

}  // namespace cpuwarden
