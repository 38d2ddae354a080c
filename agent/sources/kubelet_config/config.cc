#include "agent/sources/kubelet_config/config.h"

#include "agent/base/text.h"
#include "agent/io/documents.h"
#include "agent/sources/kubelet_config/checkpoint_removal.h"
#include "agent/sources/kubelet_config/launch.h"
#include "agent/sources/kubelet_config/settings.h"
#include "agent/sources/systemd/syntax.h"

namespace cpuwarden {
namespace {

const std::string kOpenShiftConfig = "/etc/kubernetes/kubelet.conf";

// Applies the config file and the drop-ins, in order.
class ConfigLayers {
 public:
  // A `trial` stands in for the text of the first file.
  ConfigLayers(HostFiles& files, std::optional<std::string> trial)
      : files_(files), trial_(std::move(trial)) {}

  Status add_launch(const Launch& launch) {
    const auto file = flag_value(launch.arguments, "--config");
    const auto folder = flag_value(launch.arguments, "--config-dir");
    if (!file.is_known() || !folder.is_known()) {
      settings = unknown_settings((file.is_known() ? folder : file).note());
      return {};
    }
    if (file.is("") && trial_) {
      return fail("the kubelet is started without --config, so it would not read this file");
    }
    const Status status = file.is("") ? Status{} : add_file(file.value());
    return !status || folder.is("") ? status : add_folder(folder.value(), launch.copied_drop_ins);
  }

  Status add_given(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      const auto info = file_info(path);
      if (!info) {
        return fail("{}; correct --kubelet.config", info.error().message);
      }
      files_.add_local(path);
      if (Status status = info->is_folder ? add_folder(path, {}) : add_file(path); !status) {
        return status;
      }
    }
    return has_layer_ ? Status{}
                      : fail("no *.conf file is in the folder {}; correct --kubelet.config",
                             join(paths, ", "));
  }

  KubeletSettings settings = default_settings();

 private:
  // A layer that can't be seen may have changed any setting so far.
  Status skip(const Error& error) {
    if (error.code != ENOENT && error.code != kNotVisible) {
      return std::unexpected(error);
    }
    has_layer_ = true;
    settings = unknown_settings(error.code == ENOENT ? error.message + "; pass --kubelet.config"
                                                     : error.message);
    return {};
  }

  Status add_file(const std::string& path) {
    const auto text = trial_ && !has_layer_ ? Result<std::string>(*trial_) : files_.read(path);
    if (!text) {
      return skip(text.error());
    }
    // When strict decoding fails, the kubelet decodes the file again leniently.
    const auto documents = parse_documents(*text, RepeatedKeys::kLastWins);
    if (!documents) {
      return fail("{}: {}", path, documents.error().message);
    }
    for (const Document& document : *documents) {
      if (document["kind"].text() == "KubeletConfiguration") {
        apply_document(document.root(), path, std::exchange(has_layer_, true), settings);
        return {};
      }
    }
    return fail(
        "{} holds no document of kind KubeletConfiguration; add its kind, or point "
        "--kubelet.config at the kubelet's --config file",
        path);
  }

  // As the kubelet does: every *.conf at any depth, in order of name. `paths` replace entries.
  Status add_folder(const std::string& folder, std::map<std::string, std::string> paths) {
    const auto entries = files_.list(folder);
    if (!entries) {
      return skip(entries.error());
    }
    for (const FolderEntry& entry : *entries) {
      if (entry.is_folder || entry.name.ends_with(".conf")) {
        paths.try_emplace(entry.name, fmt::format("{}/{}", folder, entry.name));
      }
    }
    for (const auto& [name, path] : paths) {
      const bool is_folder = files_.find(path).value_or(FileInfo{}).is_folder;
      if (Status status = is_folder ? add_folder(path, {}) : add_file(path); !status) {
        return status;
      }
    }
    return {};
  }

  HostFiles& files_;
  std::optional<std::string> trial_;
  bool has_layer_ = false;
};

// Never empty.
std::vector<Launch> possible_launches(HostFiles& files, const ConfigOverrides& overrides) {
  if (overrides.flags) {
    Launch launch;
    for (std::string& text : split_quoted(*overrides.flags)) {
      launch.arguments.push_back({.text = std::move(text), .origin = "--kubelet.flags"});
    }
    return {launch};
  }
  // With no unit in sight, the files that the user names are all that there is.
  const bool sees_units =
      files.find("/etc/systemd/system") && files.find("/usr/lib/systemd/system");
  auto launches = launches_of_units(files);
  if (!overrides.paths.empty() && (launches.empty() || (!sees_units && !files.is_copy()))) {
    return {Launch{}};
  }
  if (launches.empty() && files.is_copy()) {
    launches = launches_of_copy(files);
    for (Launch& launch : launches) {
      if (overrides.reserved_cpus && flag_value(launch.arguments, "--config").is_known()) {
        launch = Launch::unknown(
            "--reserved-cpus implies flags that this copy does not show; pass --kubelet.flags");
      }
    }
  }
  if (launches.empty()) {
    launches.push_back(Launch::unknown(
        "no systemd unit starts a kubelet here; pass --kubelet.flags or --kubelet.config"));
  }
  return launches;
}

Known<std::string> workload_pinning(const Launch& launch, const HostFiles& files) {
  const std::string marker = "/etc/kubernetes/openshift-workload-pinning";
  const auto found = files.find(marker);
  if (found) {
    return {"true", marker};
  }
  const bool is_openshift = flag_value(launch.arguments, "--config").is(kOpenShiftConfig);
  return is_openshift && found.error().code != ENOENT
             ? Known<std::string>::unknown(found.error().message + ", if the node has it")
             : Known<std::string>("", "the default");
}

Result<KubeletSettings> settings_of(const Launch& launch, HostFiles& files,
                                    const ConfigOverrides& overrides) {
  const Known<std::string> root_dir = flag_value(launch.arguments, "--root-dir");
  std::string_view folder = root_dir.is_known() ? root_dir.value() : std::string_view();
  strip_suffix(folder, "/");
  files.set_root_dir(std::string(folder));

  ConfigLayers layers(files, overrides.trial);
  const Status status =
      overrides.paths.empty() ? layers.add_launch(launch) : layers.add_given(overrides.paths);
  if (!status) {
    return propagate(status);
  }
  KubeletSettings& settings = layers.settings;
  apply_flags(launch.arguments, settings);
  settings[kRootDirSetting] = root_dir;
  settings[kRemovedAtStartSetting] = removed_checkpoints(
      launch.between_runs, folder.empty() ? kDefaultRootDir : std::string(folder));
  settings[kWorkloadPinningSetting] = workload_pinning(launch, files);
  return std::move(settings);
}

}  // namespace

Result<KubeletSettings> read_kubelet_settings(HostFiles& files, const ConfigOverrides& overrides) {
  KubeletSettings agreed;
  for (const Launch& launch : possible_launches(files, overrides)) {
    auto settings = settings_of(launch, files, overrides);
    if (!settings) {
      return settings;
    }
    if (agreed.empty()) {
      agreed = std::move(*settings);
    } else {
      keep_agreed(*settings,
                  "the files allow several ways to start the kubelet, which differ in this; pass "
                  "--kubelet.flags",
                  agreed);
    }
  }
  return agreed;
}

std::string find_root_dir(const HostPaths& paths, const ConfigOverrides& overrides) {
  HostFiles files(paths);
  std::set<std::string> folders;
  for (const Launch& launch : possible_launches(files, overrides)) {
    folders.insert(flag_value(launch.arguments, "--root-dir").value_or(""));
  }
  return folders.size() == 1 ? *folders.begin() : "";
}

}  // namespace cpuwarden
