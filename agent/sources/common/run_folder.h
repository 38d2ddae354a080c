#pragma once

#include <string>

#include "agent/io/file.h"
#include "agent/io/host_paths.h"

namespace cpuwarden {

// The host's /run/NAME. /var/run is usually an absolute link, which would lead out of the rootfs.
inline std::string run_folder(const HostPaths& paths, std::string_view name) {
  std::string folder = fmt::format("{}/run/{}", paths.rootfs, name);
  if (!exists(folder) && !read_link(paths.rootfs + "/var/run")) {
    folder = fmt::format("{}/var/run/{}", paths.rootfs, name);
  }
  return folder;
}

}  // namespace cpuwarden
