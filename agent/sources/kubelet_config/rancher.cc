#include "agent/sources/kubelet_config/rancher.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/io/documents.h"
#include "agent/sources/kubelet_config/settings.h"

namespace cpuwarden {
namespace {

struct RancherConfig {
  Words kubelet_args;
  std::string data_dir;
};

Word as_kubelet_flag(Word argument) {
  argument.text = "--" + argument.text.erase(0, argument.text.find_first_not_of('-'));
  return argument;
}

// A later file replaces the list, unless its key ends in a plus sign.
Status add_rancher_file(const std::string& path, HostFiles& files, RancherConfig& config) {
  const auto text = files.read(path);
  if (!text) {
    return text.error().code == ENOENT ? Status{} : propagate(text);
  }
  const auto documents = parse_documents(*text, RepeatedKeys::kLastWins);
  if (!documents) {
    return fail("{} is not valid YAML; correct it", path);
  }
  for (const auto& [key, value] :
       (documents->empty() ? Json{} : documents->front().root()).members()) {
    if (key == "data-dir") {
      config.data_dir = value.text();
    }
    if (key == "kubelet-arg") {
      config.kubelet_args.clear();
    } else if (key != "kubelet-arg+") {
      continue;
    }
    for (const Json item : value.is_array() ? value.items() : std::vector{value}) {
      if (item) {
        config.kubelet_args.push_back(as_kubelet_flag({.text = item.text(), .origin = path}));
      }
    }
  }
  return {};
}

Result<RancherConfig> read_rancher_config(const std::string& path, HostFiles& files) {
  const auto entries = files.list(path + ".d");
  if (!entries && entries.error().code != ENOENT) {
    return propagate(entries);
  }
  RancherConfig config;
  Status status = add_rancher_file(path, files, config);
  for (const FolderEntry& entry : entries.value_or(std::vector<FolderEntry>{})) {
    if (status && (entry.name.ends_with(".yaml") || entry.name.ends_with(".yml"))) {
      status = add_rancher_file(fmt::format("{}.d/{}", path, entry.name), files, config);
    }
  }
  return status ? Result<RancherConfig>(std::move(config)) : propagate(status);
}

Words kubelet_args_in(const Words& arguments) {
  Words found;
  bool awaits_value = false;
  for (Word word : arguments) {
    std::string_view text = word.text;
    if (word.may_split) {
      found.push_back(word);
    } else if (awaits_value || strip_prefix(text, "--kubelet-arg=")) {
      word.text = std::string(text);
      found.push_back(as_kubelet_flag(word));
    }
    awaits_value = word.text == "--kubelet-arg";
  }
  return found;
}

// From the option's flag, or else its variable, such as K3S_DATA_DIR.
Known<std::string> own_option(const Words& arguments, std::string_view flag, const Service& service,
                              std::string variable) {
  std::ranges::transform(variable, variable.begin(), [](char c) { return std::toupper(c); });
  const Known<std::string> given = flag_value(arguments, flag);
  return given.is("") ? service.variable(variable) : given;
}

Words with_long_flags(Words arguments) {
  for (Word& word : arguments) {
    if (word.text == "-c" || word.text == "-d") {
      word.text = word.text == "-c" ? "--config" : "--data-dir";
    }
  }
  return arguments;
}

// From 1.32 the defaults are a drop-in, and the user's own config is copied in beside it. Earlier
// releases pass the defaults as flags.
void add_defaults(const std::string& drop_in_folder, HostFiles& files, Launch& launch) {
  for (const auto& [flag, name] :
       {std::pair{"--config", "10-cli-config.conf"}, {"--config-dir", "20-cli-config-dir"}}) {
    if (const std::string path = flag_value(launch.arguments, flag).value_or(""); !path.empty()) {
      launch.copied_drop_ins[name] = path;
    }
  }
  if (const auto entries = files.list(drop_in_folder);
      entries ? entries->empty() : entries.error().code == ENOENT) {
    launch.arguments.insert(launch.arguments.begin(),
                            {.text = "--eviction-hard=imagefs.available<5%,nodefs.available<5%",
                             .origin = "the distribution's default"});
  } else if (flag_value(launch.arguments, "--config").is_known()) {
    launch.arguments.push_back({.text = "--config="});
    launch.arguments.push_back({.text = "--config-dir=" + drop_in_folder});
  }
}

std::string usual_config_file(const std::string& product) {
  return fmt::format("/etc/rancher/{}/config.yaml", product);
}

}  // namespace

Launch rancher_launch(const std::string& product, const Words& arguments, const Service& service,
                      HostFiles& files) {
  const Words own = with_long_flags(arguments);
  const auto file = own_option(own, "--config", service, product + "_CONFIG_FILE");
  const auto data_dir = own_option(own, "--data-dir", service, product + "_DATA_DIR");
  if (!file.is_known() || !data_dir.is_known()) {
    return Launch::unknown((file.is_known() ? data_dir : file).note());
  }
  const auto config =
      read_rancher_config(file.is("") ? usual_config_file(product) : file.value(), files);
  if (!config) {
    return Launch::unknown(config.error().message);
  }
  Launch launch{.arguments = config->kubelet_args};
  std::ranges::move(kubelet_args_in(own), std::back_inserter(launch.arguments));
  const std::string folder = data_dir.is("") ? config->data_dir : data_dir.value();
  add_defaults(
      (folder.empty() ? "/var/lib/rancher/" + product : folder) + "/agent/etc/kubelet.conf.d",
      files, launch);
  return launch;
}

Launch rancher_launch_without_unit(const std::string& product, HostFiles& files) {
  const auto config = read_rancher_config(usual_config_file(product), files);
  if (!config) {
    return Launch::unknown(config.error().message);
  }
  Launch launch = Launch::unknown(
      fmt::format("the unit of {} is not in this copy; add it, or pass --kubelet.flags", product));
  std::ranges::copy(config->kubelet_args, std::back_inserter(launch.arguments));
  return launch;
}

}  // namespace cpuwarden
