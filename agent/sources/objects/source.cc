#include "agent/sources/objects/source.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/io/json_writer.h"
#include "agent/kube/queries.h"
#include "agent/kube/saved_objects.h"
#include "agent/node/derive/power.h"
#include "agent/sources/host/cpufreq.h"
#include "agent/sources/objects/capture_fields.h"
#include "agent/sources/objects/collections.h"
#include "agent/sources/objects/decode.h"
#include "agent/sources/objects/node_store.h"
#include "agent/sources/objects/saved_view.h"

namespace cpuwarden {
namespace {

// Keeps what concerns this node, cut down as it arrives.
class Collector {
 public:
  explicit Collector(Capture& capture) : capture_(capture), node_(capture.snapshot.host.name) {}

  Status add(const ObjectType& type, Json object) {
    auto decoded = decode_for_node(type, object, node_);
    if (!decoded) {
      return propagate(decoded);
    }
    if (decoded->node) {
      node_object_ = decoded->node;
    }
    if (*decoded != Objects{}) {
      items_[{type.group, ref_of(type, object).str()}] = {fields_in_use(type, object, capture_),
                                                          std::move(decoded->workloads)};
    }
    return {};
  }

  [[nodiscard]] const std::optional<NodeObject>& node() const { return node_object_; }

  [[nodiscard]] std::string list() const {
    std::vector<std::string> items;
    for (const auto& [key, item] : items_) {
      Objects selected{.node = node_object_, .workloads = item.workloads};
      select_workloads(selected, node_);
      if (selected.workloads.size() == item.workloads.size()) {
        items.push_back('\n' + item.json);
      }
    }
    return JsonObject()
               .text("apiVersion", "v1")
               .text("kind", "List")
               .raw("items", json_array(items))
               .str() +
           '\n';
  }

 private:
  struct Item {
    std::string json;
    std::vector<PowerWorkload> workloads;
  };

  Capture& capture_;
  const std::string& node_;
  std::optional<NodeObject> node_object_;
  std::map<std::pair<std::string, std::string>, Item> items_;
};

Status collect_saved(Capture& capture, Collector& collector) {
  // A file that can't be decoded shows in the view's sources.
  const ObjectView view = read_saved_view(
      capture.options.object_files, capture.snapshot.host.name,
      [&](const ObjectType& type, Json object) { std::ignore = collector.add(type, object); });
  capture.sources[Source::kPods] = view.pods;
  capture.sources[Source::kPower] = view.power;
  return view.pods.state == SourceState::kError ? fail("{}", view.pods.detail) : Status{};
}

SourceStatus collect_live(const std::vector<Collection>& collections, Api& api,
                          Collector& collector) {
  SourceStatus status;
  for (const Collection& collection : collections) {
    const Status listed =
        list_all(api, collection, [&](Json item) { return collector.add(collection.type, item); });
    if (listed) {
      status = SourceStatus::ok();
    } else if (listed.error().code != 404) {  // which says that the type is not installed
      return SourceStatus::error(listed.error().message);
    }
  }
  return status;
}

void collect_live(Capture& capture, Api& api, Collector& collector) {
  const std::string& node = capture.snapshot.host.name;
  SourceStatus& pods = capture.sources[Source::kPods] =
      collect_live({Collection::named(kNodeType, node), pods_on(node)}, api, collector);
  if (pods.state != SourceState::kError && !collector.node()) {
    pods = SourceStatus::error(
        fmt::format("the API has no Node named {}; check --node-name", excerpt(node)));
  }
  const auto power = installed_power_collections(api, node);
  capture.sources[Source::kPower] =
      power ? collect_live(*power, api, collector) : SourceStatus::error(power.error().message);
}

void capture_objects(Capture& capture) {
  Collector collector(capture);
  if (capture.api != nullptr) {
    collect_live(capture, *capture.api, collector);
  } else if (!capture.options.object_files.empty()) {
    capture.status = collect_saved(capture, collector);
  }
  capture.tar.add_file("objects.json", collector.list());
  capture.node_labels = collector.node().value_or(NodeObject{}).labels;
}

// Reads the settings of the CPUs on which a power manager or CRI-O may have left some behind.
void read_tunings(const HostPaths& paths, Snapshot& snapshot) {
  CpuSet tuned = power_manager_applies(snapshot) ? snapshot.ownership.ownerless() : CpuSet{};
  for (const SavedTuning& saved : snapshot.crio_saved) {
    tuned.add(saved.cpu);
  }
  const bool has_wrong_epp = std::ranges::any_of(snapshot.wanted_epp, [&](const auto& entry) {
    const CpuFreq* actual = find_in(snapshot.cpufreq, entry.first);
    return actual != nullptr && actual->epp != entry.second.value;
  });
  snapshot.has_dynamic_epp = has_wrong_epp && has_dynamic_epp(paths);
  snapshot.tuning.clear();
  for (const int cpu : snapshot.topology.online& tuned) {
    snapshot.tuning[cpu] = read_tuning(paths, cpu);
  }
}

}  // namespace

// The objects of both of these come from an ObjectSource, which follows their watches.
SourceModule pods_source() {
  return {
      .source = Source::kPods,
      .stage = Stage::kPods,
      .capture = capture_objects,
      .advice = {
          Absence::kLimits,
          "The checks of pod specs need the Node and its pods: see api, and check --node-name."}};
}

SourceModule power_source() {
  return {.source = Source::kPower,
          .stage = Stage::kPods,
          .make_detail_reader = stateless<read_tunings>,
          .advice = {.remedy = "See api and api_read.",
                     .exists_only = "with a power manager and API access"}};
}

}  // namespace cpuwarden
