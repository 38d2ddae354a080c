#pragma once

#include <cerrno>
#include <optional>
#include <string>
#include <vector>

#include <map>
#include "agent/io/file.h"
#include "agent/io/host_paths.h"

namespace cpuwarden {

// The code of an error for a path that may hold anything, since we can't see what the kubelet saw.
inline constexpr int kNotVisible = ENOMEDIUM;

// What was at some paths. A path with nothing there has an empty FileInfo.
using FileStamps = std::map<std::string, FileInfo>;

// Far cheaper than reading the files again.
bool is_unchanged(const FileStamps& stamps);

// Reads the host's files by their paths on the host. A pod has only some of them mounted, so this
// tells a file that does not exist (ENOENT) from one that is not mounted (kNotVisible).
class HostFiles {
 public:
  // A file that has changed after `as_of` is out of sight too: its earlier content is gone.
  explicit HostFiles(HostPaths paths, std::optional<WallTime> as_of = {});

  // An unpacked copy of a node or a test's files, and not a running machine.
  [[nodiscard]] bool is_copy() const { return is_copy_; }
  // The kubelet's --root-dir, whose files --path.kubelet may hold.
  void set_root_dir(std::string folder) { root_dir_ = std::move(folder); }
  // Makes a path that the user gave stand for itself, with no rootfs before it.
  void add_local(std::string path) { local_.push_back(std::move(path)); }

  [[nodiscard]] Result<FileInfo> find(const std::string& path) const;
  // A link to /dev/null, by which systemd masks a unit, reads as empty.
  Result<std::string> read(const std::string& path);
  // Adding or removing an entry counts as a change.
  Result<std::vector<FolderEntry>> list(const std::string& path);
  // Of all that was read or listed.
  [[nodiscard]] WallTime last_change() const { return last_change_; }
  // Of every path that was asked for.
  [[nodiscard]] const FileStamps& stamps() const { return stamps_; }

 private:
  [[nodiscard]] Result<std::string> locate(const std::string& path) const;
  [[nodiscard]] Result<std::string> choose_local_path(const std::string& path) const;
  [[nodiscard]] Result<std::string> resolve(const std::string& path) const;
  [[nodiscard]] bool is_container_folder(const std::string& local_path) const;
  Status note_change(const std::string& path, const std::string& local_path);

  HostPaths paths_;
  std::optional<WallTime> as_of_;
  bool is_copy_ = false;
  std::optional<std::uint64_t> container_device_;  // set if the rootfs is a folder of mounts
  std::string root_dir_;
  std::vector<std::string> local_;
  WallTime last_change_;
  mutable FileStamps stamps_;
};

}  // namespace cpuwarden
