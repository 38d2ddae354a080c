#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/base/cpu_set.h"
#include "agent/base/time.h"
#include "agent/findings/source.h"
#include "agent/io/host_paths.h"
#include "agent/kube/connection.h"

namespace cpuwarden {

// What the user says about the kubelet.
struct ConfigOverrides {
  std::vector<std::string> paths;    // in place of the kubelet's --config and --config-dir
  std::optional<std::string> flags;  // in place of the command line in the kubelet's unit
  std::optional<CpuSet> reserved_cpus;
  std::optional<std::string> trial;  // a config to judge in place of the text of --config
};

// Where the sources are, and how to read them.
struct SourceOptions {
  HostPaths paths = HostPaths::under("/");
  std::string state_folder = "/var/lib/cpuwarden";
  ConfigOverrides kubelet;
  std::optional<std::string> followed_root_dir;  // the kubelet's, unless --path.kubelet was given
  std::string node_name;
  std::optional<Connection> connection;  // from --kubeconfig
  std::vector<std::string> object_files;
  std::optional<Duration> sweep_exclusive;  // how often to read a pinned CPU's EPP; zero for never
  bool is_resident = false;   // the process stays on the node, and keeps files in the state folder
  bool reads_objects = true;  // false for `capture`, which needs them undecoded

  // Set only if the rootfs is a capture.
  std::map<Source, SourceStatus> captured_sources;
  std::string captured_settings;  // the file that holds the kubelet's settings
  std::optional<bool> captured_kubelet_runs;
  bool has_objects_of_capture_1 = false;
  bool has_rewritten_config = false;  // so its spelling says nothing of the node's
};

// A capture's files can't show that a source was in error on the node, so its manifest says so.
inline void apply_captured_statuses(const SourceOptions& options, Sources& sources) {
  for (const auto& [source, status] : options.captured_sources) {
    if (!sources.failed(source)) {
      sources[source] = status;
    }
  }
}

}  // namespace cpuwarden
