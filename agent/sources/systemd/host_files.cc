#include "agent/sources/systemd/host_files.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>

#include "agent/base/text.h"
#include "agent/node/state/kubelet_config.h"

namespace cpuwarden {
namespace {

constexpr int kMostLinks = 40;  // as in the kernel
const std::string kNullDevice = "/dev/null";

std::unexpected<Error> not_visible(std::string reason) {
  return std::unexpected(Error{std::move(reason), kNotVisible});
}

bool is_within(std::string_view path, std::string_view folder) {
  return !folder.empty() && strip_prefix(path, folder) && (path.empty() || path.front() == '/');
}

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

}  // namespace

bool is_unchanged(const FileStamps& stamps) {
  return std::ranges::all_of(stamps, [](const auto& stamp) {
    return file_info(stamp.first).value_or(FileInfo{}) == stamp.second;
  });
}

HostFiles::HostFiles(HostPaths paths, std::optional<WallTime> as_of)
    : paths_(std::move(paths)), as_of_(as_of) {
  struct statfs sysfs{};
  is_copy_ = statfs((paths_.rootfs + "/sys/devices/system/cpu").c_str(), &sysfs) != 0 ||
             sysfs.f_type != SYSFS_MAGIC;
  const FileInfo own_root = file_info("/").value_or(FileInfo{});
  const FileInfo root = file_info(paths_.rootfs + "/").value_or(FileInfo{});
  if (!is_copy_ && root.device == own_root.device && root.inode != own_root.inode) {
    container_device_ = root.device;
  }
}

// The runtime creates the folders above each mount in the container's own file system.
bool HostFiles::is_container_folder(const std::string& local_path) const {
  const auto info = file_info(local_path);
  return info && info->is_folder && info->device == container_device_;
}

// Follows links by hand, because an absolute one must stay inside the rootfs.
Result<std::string> HostFiles::resolve(const std::string& path) const {
  std::string done;
  std::string rest = path;
  for (int links = 0; !rest.empty();) {
    const std::string name = rest.substr(0, rest.find('/'));
    rest.erase(0, name.size() + 1);
    if (name == "..") {
      done = parent_of(done);
    }
    if (name.empty() || name == "." || name == "..") {
      continue;
    }
    const std::string next = fmt::format("{}/{}", done, name);
    const auto target = read_link(paths_.rootfs + next);
    if (target == kNullDevice) {
      return kNullDevice;
    }
    if (target && ++links > kMostLinks) {
      return fail("{} is a loop of links; mend it", path);
    }
    if (target) {
      done.resize(target->starts_with('/') ? 0 : done.size());
      rest = fmt::format("{}/{}", *target, rest);
    } else if (target.error().code != ENOENT && target.error().code != ENOTDIR) {
      done = next;
    } else if (is_container_folder(paths_.rootfs + done)) {
      return not_visible(fmt::format("{} is not mounted; mount it under --path.rootfs",
                                     rest.empty() ? next : fmt::format("{}/{}", next, rest)));
    } else {
      return std::unexpected(Error{path + " does not exist", ENOENT});
    }
  }
  if (is_container_folder(paths_.rootfs + done)) {
    return not_visible(path + " is not mounted; mount it under --path.rootfs");
  }
  return paths_.rootfs + done;
}

Result<std::string> HostFiles::locate(const std::string& path) const {
  auto local_path = choose_local_path(path);
  for (const std::string& stamped :
       {paths_.rootfs + path, local_path.value_or(paths_.rootfs + path)}) {
    if (!stamps_.contains(stamped)) {
      stamps_[stamped] = file_info(stamped).value_or(FileInfo{});
    }
  }
  return local_path;
}

Result<std::string> HostFiles::choose_local_path(const std::string& path) const {
  if (path.contains('\0')) {  // the kernel would open what comes before it
    return not_visible("a path in the kubelet's unit or config holds a NUL byte; mend that file");
  }
  if (std::ranges::any_of(local_, [&](const std::string& own) { return is_within(path, own); })) {
    return path;
  }
  if (!path.starts_with('/')) {
    return not_visible(fmt::format("{} is a relative path; pass --kubelet.flags", excerpt(path)));
  }
  auto resolved = resolve(path);
  if (paths_.kubelet == paths_.rootfs + kDefaultRootDir && resolved) {
    return resolved;
  }
  for (const std::string_view folder : {std::string_view(root_dir_), {kDefaultRootDir}}) {
    if (is_within(path, folder) && exists(paths_.kubelet + path.substr(folder.size()))) {
      return paths_.kubelet + path.substr(folder.size());
    }
  }
  return resolved;
}

Result<FileInfo> HostFiles::find(const std::string& path) const {
  const auto local_path = locate(path);
  return local_path ? file_info(*local_path) : propagate(local_path);
}

// The inode's change time is used because `mv` and `cp -p` keep the modification time.
Status HostFiles::note_change(const std::string& path, const std::string& local_path) {
  const auto info = file_info(local_path);
  if (!info) {
    return propagate(info);
  }
  if (info->is_unlinked) {
    return not_visible(path + " was replaced after it was mounted; restart the agent's pod");
  }
  last_change_ = std::max(last_change_, info->changed);
  if (as_of_ && info->changed > *as_of_) {
    return not_visible(path +
                       " has changed since the kubelet started; restart the kubelet once "
                       "`cpuwarden preflight` says that it is safe");
  }
  return {};
}

Result<std::string> HostFiles::read(const std::string& path) {
  const auto local_path = locate(path);
  if (local_path == kNullDevice) {
    return "";
  }
  auto text = local_path ? read_file(*local_path) : local_path;
  const Status current = text ? note_change(path, *local_path) : Status{};
  return current ? text : propagate(current);
}

Result<std::vector<FolderEntry>> HostFiles::list(const std::string& path) {
  const auto local_path = locate(path);
  auto entries = local_path ? list_folder(*local_path) : propagate(local_path);
  const Status current = entries ? note_change(path, *local_path) : Status{};
  return current ? entries : propagate(current);
}

}  // namespace cpuwarden
