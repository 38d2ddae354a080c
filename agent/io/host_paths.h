#pragma once

#include <map>
#include <string>
#include <string_view>

namespace cpuwarden {

// Where the host's files are. Every host path goes through here, so that a host mount, an
// unpacked copy and a test fixture are all read like a live node.
struct HostPaths {
  std::string rootfs;  // no trailing slash, so empty for "/"
  std::string sysfs;
  std::string procfs;
  std::string cgroupfs;
  std::string kubelet;
  std::string device_plugins;  // the kubelet's --root-dir does not move this folder
  std::string cni_cache;
  std::string cni_networks;
  std::map<std::string, std::string> moved;  // what flags put in place of a source's own folder

  static HostPaths under(std::string_view root) {
    const std::string prefix(root.substr(0, root.find_last_not_of('/') + 1));
    return {.rootfs = prefix,
            .sysfs = prefix + "/sys",
            .procfs = prefix + "/proc",
            .cgroupfs = prefix + "/sys/fs/cgroup",
            .kubelet = prefix + "/var/lib/kubelet",
            .device_plugins = prefix + "/var/lib/kubelet/device-plugins",
            .cni_cache = prefix + "/var/lib/cni/results",
            .cni_networks = prefix + "/var/lib/cni/networks"};
  }

  [[nodiscard]] std::string folder(const std::string& on_host) const {
    return moved.contains(on_host) ? moved.at(on_host) : rootfs + on_host;
  }
  [[nodiscard]] std::string cpus() const { return sysfs + "/devices/system/cpu"; }
  [[nodiscard]] std::string cpu(int number) const {
    return cpus() + "/cpu" + std::to_string(number);
  }
};

}  // namespace cpuwarden
