#include "agent/sources/capture_manifest.h"

#include "agent/base/choice.h"
#include "agent/base/version.h"
#include "agent/io/documents.h"
#include "agent/io/json_writer.h"
#include "agent/sources/cgroups/cgroup_layout.h"
#include "agent/sources/common/capture.h"

namespace cpuwarden {
namespace {

constexpr int kCaptureVersion = 2;
const std::string kName = "cpuwarden-capture.json";

bool is_from_objects(Source source) { return source == Source::kPods || source == Source::kPower; }

// Unreadable is not empty, and a node may really have no pods.
bool files_cannot_show(Source source, SourceState state) {
  return state == SourceState::kError || (state == SourceState::kOk && is_from_objects(source));
}

// False if the user brought objects of their own.
bool use_captured_objects(SourceOptions& options) {
  const std::string own = options.paths.rootfs + "/objects.json";
  if (options.object_files.empty() && !options.connection) {
    options.object_files = {own};
  }
  const auto inode = [](const std::string& path) {
    return file_info(path).value_or(FileInfo{}).inode;
  };
  return options.object_files.size() == 1 && inode(options.object_files.front()) == inode(own);
}

Status adopt(Json manifest, SourceOptions& options) {
  const std::int64_t format = manifest["version"].integer().value_or(0);
  if (format < 1 || format > kCaptureVersion) {
    return fail("its format is not version 1 or {}; upgrade cpuwarden, or unpack the capture again",
                kCaptureVersion);
  }
  if (options.node_name.empty()) {
    options.node_name = manifest["node"].text();
  }
  if (manifest["reserved_cpus"] && !options.kubelet.reserved_cpus) {
    const auto reserved = CpuSet::parse(manifest["reserved_cpus"].text());
    if (!reserved) {
      return propagate(reserved);
    }
    options.kubelet.reserved_cpus = *reserved;
  }
  const std::string settings = options.paths.rootfs + "/" + kCapturedSettings;
  if (options.kubelet.paths.empty() && !options.kubelet.flags) {
    options.has_rewritten_config = !exists(settings);
    options.captured_settings = options.has_rewritten_config ? "" : settings;
  }
  options.captured_kubelet_runs = manifest["kubelet_runs"].boolean();
  const bool has_own_objects = use_captured_objects(options);
  options.has_objects_of_capture_1 = has_own_objects && format == 1;
  for (const Source source : kNodeSources) {
    const Json status = manifest["sources"][name_of(source)];
    const auto state = choice(status["state"].text(), kSourceStateNames);
    if (state && (has_own_objects || !is_from_objects(source))) {
      options.captured_sources[source] = {static_cast<SourceState>(*state),
                                          status["detail"].text()};
    }
  }
  return {};
}

}  // namespace

void add_manifest(Capture& capture) {
  const SourceOptions& options = capture.options;
  JsonObject sources;
  for (const Source source : kNodeSources) {
    const auto& [state, detail] = capture.sources[source];
    if (files_cannot_show(source, state)) {
      // An error's text quotes paths and other people's words.
      const bool has_detail = state == SourceState::kError && !capture.names.on();
      sources.object(name_of(source), JsonObject()
                                          .text("state", name_of(state))
                                          .text("detail", has_detail ? detail : "as captured"));
    }
  }
  JsonObject manifest;
  manifest.number("version", kCaptureVersion)
      .text("cpuwarden", version())
      .text("time", rfc3339(capture.snapshot.now.wall))
      .text("node", capture.names.of(NameOf::kNode, capture.snapshot.host.name))
      .flag("anonymized", capture.names.on())
      .object("sources", sources);
  if (options.kubelet.reserved_cpus) {
    manifest.text("reserved_cpus", options.kubelet.reserved_cpus->str());
  }
  if (capture.sources.ok(Source::kKubeletProcess)) {
    manifest.flag("kubelet_runs", capture.snapshot.kubelet_process.is_running);
  }
  capture.tar.add_file(kName, manifest.str() + '\n');
}

Status apply_manifest(SourceOptions& options) {
  const std::string path = options.paths.rootfs + "/" + kName;
  // A stray manifest on a live node must not put old objects in place of the API.
  if (!exists(path) || detect_cgroup_layout(options.paths.cgroupfs).value_or(CgroupLayout{}).live) {
    return {};
  }
  const auto documents = read_documents(path);
  if (!documents) {
    return propagate(documents);
  }
  const Status applied = adopt(documents->empty() ? Json{} : documents->front().root(), options);
  return applied ? applied : fail("{}: {}", path, applied.error().message);
}

}  // namespace cpuwarden
