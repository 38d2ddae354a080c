#include "agent/sources/kubelet_config/launch.h"

#include <algorithm>
#include <array>

#include "agent/base/text.h"
#include "agent/sources/kubelet_config/k0s.h"
#include "agent/sources/kubelet_config/rancher.h"
#include "agent/sources/kubelet_config/settings.h"

namespace cpuwarden {
namespace {

constexpr auto kUnitNames = std::to_array<std::string_view>(
    {"kubelet", "k3s", "k3s-agent", "rke2-server", "rke2-agent", "k0sworker", "k0scontroller"});

// Beside any of these files, kubeadm's config may be a leftover that nothing reads.
constexpr auto kOtherDistributionsFiles = std::to_array<std::string_view>({
    "/etc/kubernetes/kubelet/config.json",          // EKS
    "/etc/kubernetes/kubelet/kubelet-config.json",  // older EKS
    "/etc/kubernetes/kubelet/config.yaml",
    "/etc/kubernetes/kubelet/config",        // Bottlerocket
    "/etc/kubernetes/kubelet-config.yaml",   // Kubespray
    "/etc/kubernetes/kubelet.yaml",          // Talos
    "/home/kubernetes/kubelet-config.yaml",  // GKE
});

constexpr std::string_view kKubeadmUnit = R"([Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
EnvironmentFile=-/etc/sysconfig/kubelet
ExecStart=kubelet --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
)";

std::string openshift_unit(const HostFiles& files) {
  return fmt::format(
      "[Service]\nEnvironmentFile=-/etc/node-sizing.env\n"
      "ExecStart=kubelet --config=/etc/kubernetes/kubelet.conf {} {}",
      files.find("/etc/openshift/kubelet.conf.d") ? "--config-dir=/etc/openshift/kubelet.conf.d"
                                                  : "",
      files.find("/etc/node-sizing.env").value_or(FileInfo{}).size > 0
          ? "--system-reserved=cpu=${SYSTEM_RESERVED_CPU},memory=${SYSTEM_RESERVED_MEMORY}"
          : "");
}

// Empty if the files are those of neither distribution, or of another one too.
std::string stock_unit_of(HostFiles& files) {
  if (std::ranges::any_of(kOtherDistributionsFiles, [&](std::string_view path) {
        return files.find(std::string(path)).has_value();
      })) {
    return {};
  }
  if (files.find("/var/lib/kubelet/config.yaml")) {
    return std::string(kKubeadmUnit);
  }
  // Under kubeadm this file is a kubeconfig.
  const std::string text = files.read("/etc/kubernetes/kubelet.conf").value_or("");
  return text.contains("KubeletConfiguration") ? openshift_unit(files) : "";
}

// Wrappers such as OpenShift's kubenswrapper take the real command as their arguments.
Launch launch_of(const Service& service, HostFiles& files) {
  for (auto word = service.start.begin(); word != service.start.end(); ++word) {
    const std::string program(split(word->text, '/').back());
    if (!word->unknown_because.empty()) {
      return Launch::unknown(word->unknown_because);
    }
    if (program == "kubelet") {
      return {.arguments = {std::next(word), service.start.end()}};
    }
    if (program == "k3s" || program == "rke2") {
      return rancher_launch(program, {std::next(word), service.start.end()}, service, files);
    }
    if (program == "k0s") {
      return k0s_launch({std::next(word), service.start.end()}, files);
    }
    if (word->text.starts_with('-')) {  // a wrapper with options of its own may do anything
      break;
    }
  }
  return Launch::unknown(fmt::format(
      "{} starts the kubelet through a program that may add flags; pass --kubelet.flags",
      service.start.empty() ? "its unit" : service.start.front().origin));
}

}  // namespace

std::vector<Launch> launches_of_units(HostFiles& files) {
  std::vector<Launch> all;
  std::vector<Launch> enabled;
  for (const std::string_view unit : kUnitNames) {
    const std::string name(unit);
    const auto service = load_service(name, files);
    if (!service && service.error().code == ENOENT) {
      continue;
    }
    Launch& launch = all.emplace_back(service ? launch_of(*service, files)
                                              : Launch::unknown(service.error().message));
    if (service) {
      launch.between_runs = service->between_runs;
    }
    if (is_enabled(name, files)) {
      enabled.push_back(launch);
    }
  }
  return enabled.empty() ? all : enabled;
}

std::string unit_of_kubelet(const HostFiles& files) {
  const auto rank = [&](std::string_view unit) {
    const auto is_in = [&](std::string_view folder) {
      return files.find(fmt::format("{}/systemd/system/{}.service", folder, unit)).has_value();
    };
    return is_enabled(std::string(unit), files)
               ? 2
               : static_cast<int>(is_in("/etc") || is_in("/usr/lib"));
  };
  const std::string_view best = std::ranges::max(kUnitNames, {}, rank);
  return rank(best) > 0 ? std::string(best) : "";
}

std::vector<Launch> launches_of_copy(HostFiles& files) {
  std::vector<Launch> launches;
  for (const std::string product : {"k3s", "rke2"}) {
    if (files.find(fmt::format("/etc/rancher/{}", product)) ||
        files.find(fmt::format("/var/lib/rancher/{}/agent", product))) {
      launches.push_back(rancher_launch_without_unit(product, files));
    }
  }
  const auto service = load_service("kubelet", files, stock_unit_of(files));
  if (!service) {
    return launches;
  }
  Launch launch = launch_of(*service, files);
  launch.between_runs = service->between_runs;
  launches.push_back(launch);
  // Kubernetes documents this folder, but reads it only if a flag that we did not see names it.
  const std::string folder = "/etc/kubernetes/kubelet.conf.d";
  if (files.find(folder) && flag_value(launch.arguments, "--config-dir").is("")) {
    launch.arguments.push_back({.text = "--config-dir=" + folder});
    launches.push_back(std::move(launch));
  }
  return launches;
}

}  // namespace cpuwarden
