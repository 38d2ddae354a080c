#include "agent/sources/kubelet_config/k0s.h"

#include "agent/base/text.h"
#include "agent/sources/kubelet_config/settings.h"

namespace cpuwarden {
namespace {

// Later releases write the config under /run, and leave the earlier file behind.
std::string k0s_config_file(const std::string& data_dir, const HostFiles& files) {
  const std::string current = "/run/k0s/kubelet/config.yaml";
  const auto found = files.find(current);
  return found || found.error().code != ENOENT ? current : data_dir + "/kubelet-config.yaml";
}

}  // namespace

Launch k0s_launch(const Words& arguments, const HostFiles& files) {
  const auto data_dir = flag_value(arguments, "--data-dir");
  const auto root_dir = flag_value(arguments, "--kubelet-root-dir");
  const auto extra = flag_value(arguments, "--kubelet-extra-args");
  for (const Known<std::string>* option : {&data_dir, &root_dir, &extra}) {
    if (!option->is_known()) {
      return Launch::unknown(option->note());
    }
  }
  const std::string data = data_dir.is("") ? "/var/lib/k0s" : data_dir.value();
  const std::string root = root_dir.is("") ? data + "/kubelet" : root_dir.value();
  Launch launch{
      .arguments = {{.text = "--root-dir=" + root, .origin = "k0s"},
                    {.text = "--config=" + k0s_config_file(data, files), .origin = "k0s"}}};
  for (const std::string_view word : words(extra.value())) {
    launch.arguments.push_back({.text = std::string(word), .origin = extra.note()});
  }
  return launch;
}

}  // namespace cpuwarden
