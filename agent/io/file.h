#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/base/cpu_set.h"
#include "agent/base/result.h"
#include "agent/base/time.h"

namespace cpuwarden {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20U;
inline constexpr std::size_t kFileLimit = 16 * kMebibyte;

class UniqueFd {
 public:
  UniqueFd() = default;
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  UniqueFd(const UniqueFd&) = delete;
  UniqueFd& operator=(const UniqueFd&) = delete;
  ~UniqueFd();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

std::string errno_text(int code);
// "cannot VERB PATH: REASON" from errno, with a remedy where there is a usual one.
std::unexpected<Error> system_failure(std::string_view verb, std::string_view path);

// Refuses anything but a regular file, so a FIFO can't hang the caller.
Result<UniqueFd> open_file(const std::string& path, int flags);
using StdioFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
// The same, for reading a large file in parts.
Result<StdioFile> open_stdio(const std::string& path);
// Holds only one line at a time.
Status read_lines(const std::string& path, std::size_t limit,
                  const std::function<void(std::string_view)>& visit);
Result<std::string> read_all(const UniqueFd& fd, std::string_view path, std::size_t limit);
// Less if the file ends before.
Result<std::string> read_part(const UniqueFd& fd, std::string_view path, std::size_t offset,
                              std::size_t size);
Result<std::string> read_file(const std::string& path, std::size_t limit = kFileLimit);
// A one-value file of sysfs, procfs or cgroupfs, without its newline.
Result<std::string> read_value(const std::string& path);
Result<std::uint64_t> read_number(const std::string& path);
Result<CpuSet> read_cpu_list(const std::string& path);
// Reads no more than it must, since a cgroup's task list can be long.
Result<bool> has_content(const std::string& path);
Result<std::string> read_link(const std::string& path);

struct FileInfo {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  bool is_folder = false;
  bool is_unlinked = false;  // only a mount or an open descriptor still leads to it
  WallTime modified;
  WallTime changed;  // the file's content, name or mode

  // Timestamps are coarse, so a second write just after the first may leave them as they are.
  [[nodiscard]] bool is_settled_at(WallTime now) const { return now - changed > 2s; }
  bool operator==(const FileInfo&) const = default;
};

Result<FileInfo> file_info(const std::string& path);
// False once the file that was opened has been removed or replaced.
bool is_still_at(const UniqueFd& fd, const std::string& path);
inline bool exists(const std::string& path) { return file_info(path).has_value(); }

// Checks for write access without writing. On a read-only mount it fails with EROFS, even for root.
Status may_write(const std::string& path);

struct FolderEntry {
  std::string name;
  std::uint64_t inode = 0;
  bool is_folder = false;  // false for a link to a folder
};

enum class Listing : std::uint8_t { kEverything, kFolders };

// Visits the entries in no particular order, and holds only one of them at a time.
Status walk_folder(const std::string& path, const std::function<void(const FolderEntry&)>& visit,
                   Listing listing = Listing::kEverything);
// Sorted by name.
Result<std::vector<FolderEntry>> list_folder(const std::string& path,
                                             Listing listing = Listing::kEverything);

// For the agent's own state only.
Status make_folders(const std::string& path);
Status write_all(const UniqueFd& fd, std::string_view path, std::string_view text);
// Readers and crashes see the old content or the new, never a part.
Status replace_file(const std::string& path, std::string_view text);
// Creates the file whole or not at all, readable only by its owner. It never replaces a file.
Status create_file(const std::string& path, std::string_view text);
// Removes the temporary files that a crash left of replace_file() and create_file(), unless they
// are new.
void remove_drafts(const std::string& folder, WallTime now);

}  // namespace cpuwarden
