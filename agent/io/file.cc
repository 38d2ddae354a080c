#include "agent/io/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <memory>
#include <system_error>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostEntries = 1'000'000;
constexpr std::string_view kDraftMark = ".cpuwarden-draft-";
constexpr Duration kDraftLife = 1min;

std::unexpected<Error> over_limit(std::string_view path, std::size_t limit) {
  return fail("{} is over the limit of {} MiB; check that it is the right file", path,
              limit / kMebibyte);
}

bool is_folder_entry(DIR* folder, const dirent& entry) {
  if (entry.d_type != DT_UNKNOWN) {
    return entry.d_type == DT_DIR;
  }
  struct stat info{};
  const int fd = dirfd(folder);
  return fd >= 0 && fstatat(fd, entry.d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
         S_ISDIR(info.st_mode);
}

Status sync_folder_of(const std::string& path) {
  const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
  const UniqueFd fd(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!fd || fsync(fd.get()) != 0) {
    return system_failure("sync", folder);
  }
  return {};
}

// Falls back to a hard link, because NFS does not support RENAME_NOREPLACE.
int rename_unless_taken(const char* from, const char* to) {
  if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0) {
    return 0;
  }
  return errno == EINVAL && link(from, to) == 0 ? unlink(from) : -1;
}

Status write_through_draft(const std::string& path, std::string_view text, std::string_view verb,
                           int (*put_in_place)(const char*, const char*)) {
  std::string draft = fmt::format("{}{}XXXXXX", path, kDraftMark);
  const UniqueFd fd(mkostemp(draft.data(), O_CLOEXEC));
  if (!fd) {
    return system_failure("create", path);
  }
  Status status = write_all(fd, path, text);
  if (status && (fsync(fd.get()) != 0 || put_in_place(draft.c_str(), path.c_str()) != 0)) {
    status = system_failure(verb, path);
  }
  if (!status) {
    unlink(draft.c_str());
    return status;
  }
  return sync_folder_of(path);
}

}  // namespace

UniqueFd::~UniqueFd() {
  if (fd_ >= 0) {
    close(fd_);
  }
}

std::string errno_text(int code) { return std::generic_category().message(code); }

std::unexpected<Error> system_failure(std::string_view verb, std::string_view path) {
  const int code = errno;
  const std::string_view remedy = code == EACCES && geteuid() != 0 ? "; run as root" : "";
  return std::unexpected(
      Error{fmt::format("cannot {} {}: {}{}", verb, path, errno_text(code), remedy), code});
}

Result<UniqueFd> open_file(const std::string& path, int flags) {
  UniqueFd fd(open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0640));
  struct stat info{};
  if (!fd || fstat(fd.get(), &info) != 0) {
    return system_failure("open", path);
  }
  if (!S_ISREG(info.st_mode)) {
    return fail("{} is {}, where a regular file should be", path,
                S_ISDIR(info.st_mode) ? "a folder" : "a pipe or device");
  }
  return fd;
}

Result<std::string> read_all(const UniqueFd& fd, std::string_view path, std::size_t limit) {
  std::string text;
  std::array<char, 16384> buffer;  // NOLINT(*-member-init): read() fills it
  while (true) {
    const ssize_t size = read(fd.get(), buffer.data(), buffer.size());
    if (size == 0) {
      return text;
    }
    if (size < 0 && errno != EINTR) {
      return system_failure("read", path);
    }
    if (struct stat info{};
        text.empty() && size == std::ssize(buffer) && fstat(fd.get(), &info) == 0) {
      if (std::cmp_greater(info.st_size, limit)) {
        return over_limit(path, limit);
      }
      text.reserve(info.st_size);
    }
    text.append(buffer.data(), std::max<ssize_t>(size, 0));
    if (text.size() > limit) {
      return over_limit(path, limit);
    }
  }
}

Result<StdioFile> open_stdio(const std::string& path) {
  const auto fd = open_file(path, O_RDONLY);
  if (!fd) {
    return propagate(fd);
  }
  StdioFile file(fdopen(fcntl(fd->get(), F_DUPFD_CLOEXEC, 0), "r"), std::fclose);
  return file ? Result<StdioFile>(std::move(file)) : system_failure("open", path);
}

Result<std::string> read_part(const UniqueFd& fd, std::string_view path, std::size_t offset,
                              std::size_t size) {
  std::string bytes(size, 0);
  const ssize_t count =
      TEMP_FAILURE_RETRY(pread(fd.get(), bytes.data(), size, static_cast<off_t>(offset)));
  if (count < 0) {
    return system_failure("read", path);
  }
  bytes.resize(count);
  return bytes;
}

Status read_lines(const std::string& path, std::size_t limit,
                  const std::function<void(std::string_view)>& visit) {
  const auto fd = open_file(path, O_RDONLY);
  if (!fd) {
    return propagate(fd);
  }
  std::string text;
  std::array<char, 16384> buffer;  // NOLINT(*-member-init): read() fills it
  for (std::size_t total = 0; total <= limit;) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(fd->get(), buffer.data(), buffer.size()));
    if (size <= 0) {
      visit(text);
      return size == 0 ? Status{} : system_failure("read", path);
    }
    total += size;
    std::string_view part(buffer.data(), size);
    for (std::size_t end = 0; (end = part.find('\n')) != std::string_view::npos;
         part.remove_prefix(end + 1)) {
      visit(text.append(part.substr(0, end)));
      text.clear();
    }
    text += part;
  }
  return over_limit(path, limit);
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const auto fd = open_file(path, O_RDONLY);
  return fd ? read_all(*fd, path, limit) : propagate(fd);
}

Result<std::string> read_value(const std::string& path) {
  // Audits read thousands of these. One short read is the whole file, and needs no more calls.
  std::array<char, 1024> start;  // NOLINT(*-member-init): pread() fills it
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!fd) {
    return system_failure("open", path);
  }
  if (const ssize_t size = pread(fd.get(), start.data(), start.size(), 0);
      size > 0 && size < std::ssize(start)) {
    return std::string(trim({start.data(), static_cast<std::size_t>(size)}));
  }
  auto text = read_file(path, kMebibyte);
  return text ? std::string(trim(*text)) : text;
}

Result<std::uint64_t> read_number(const std::string& path) {
  const auto text = read_value(path);
  if (!text) {
    return propagate(text);
  }
  const auto number = parse_number<std::uint64_t>(*text);
  return number ? Result<std::uint64_t>(*number)
                : fail("{} holds {}, not a number", path, excerpt(*text));
}

Result<CpuSet> read_cpu_list(const std::string& path) {
  const auto text = read_value(path);
  if (!text) {
    return propagate(text);
  }
  auto cpus = CpuSet::parse(*text);
  return cpus ? cpus : fail("{}: {}", path, cpus.error().message);
}

Result<bool> has_content(const std::string& path) {
  const auto fd = open_file(path, O_RDONLY);
  if (!fd) {
    return propagate(fd);
  }
  std::array<char, 16> start{};
  const ssize_t size = read(fd->get(), start.data(), start.size());
  if (size < 0) {
    return system_failure("read", path);
  }
  return !trim({start.data(), static_cast<std::size_t>(size)}).empty();
}

Result<std::string> read_link(const std::string& path) {
  std::string target(PATH_MAX, '\0');
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  if (size < 0) {
    return system_failure("read the link", path);
  }
  return target.substr(0, size);
}

Result<FileInfo> file_info(const std::string& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) {
    return system_failure("find", path);
  }
  const auto time_of = [](const timespec& time) {
    return std::chrono::system_clock::from_time_t(time.tv_sec) + Duration(time.tv_nsec);
  };
  return FileInfo{.device = info.st_dev,
                  .inode = info.st_ino,
                  .size = static_cast<std::uint64_t>(info.st_size),
                  .is_folder = S_ISDIR(info.st_mode),
                  .is_unlinked = info.st_nlink == 0,
                  .modified = time_of(info.st_mtim),
                  .changed = time_of(info.st_ctim)};
}

bool is_still_at(const UniqueFd& fd, const std::string& path) {
  struct stat opened{};
  struct stat named{};
  return fstat(fd.get(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

Status may_write(const std::string& path) {
  if (struct statvfs mount{};
      statvfs(path.c_str(), &mount) == 0 && (mount.f_flag & ST_RDONLY) != 0) {
    errno = EROFS;
  } else if (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0) {
    return {};
  }
  return system_failure("write to", path);
}

Status walk_folder(const std::string& path, const std::function<void(const FolderEntry&)>& visit,
                   Listing listing) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) {
    return system_failure("list", path);
  }
  for (std::size_t count = 0; count <= kMostEntries; ++count) {
    errno = 0;
    const dirent* entry = readdir(folder.get());  // NOLINT(concurrency-mt-unsafe): own stream
    if (entry == nullptr) {
      return errno != 0 ? system_failure("list", path) : Status{};
    }
    const std::string_view name = entry->d_name;
    const bool is_folder = is_folder_entry(folder.get(), *entry);
    if (name != "." && name != ".." && (is_folder || listing == Listing::kEverything)) {
      visit({.name = std::string(name), .inode = entry->d_ino, .is_folder = is_folder});
    }
  }
  return fail("{} holds more than the limit of {} entries; clean it up", path, kMostEntries);
}

Result<std::vector<FolderEntry>> list_folder(const std::string& path, Listing listing) {
  std::vector<FolderEntry> entries;
  const Status walked =
      walk_folder(path, [&](const FolderEntry& entry) { entries.push_back(entry); }, listing);
  if (!walked) {
    return propagate(walked);
  }
  std::ranges::sort(entries, {}, &FolderEntry::name);
  return entries;
}

Status make_folders(const std::string& path) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string folder = path.substr(0, end);
    if (!exists(folder) && mkdir(folder.c_str(), 0750) != 0 && errno != EEXIST) {
      return system_failure("create", folder);
    }
  }
  return {};
}

Status write_all(const UniqueFd& fd, std::string_view path, std::string_view text) {
  while (!text.empty()) {
    const ssize_t size = write(fd.get(), text.data(), text.size());
    if (size < 0 && errno != EINTR) {
      return system_failure("write", path);
    }
    text.remove_prefix(std::max<ssize_t>(size, 0));
  }
  return {};
}

Status replace_file(const std::string& path, std::string_view text) {
  return write_through_draft(path, text, "replace", rename);
}

Status create_file(const std::string& path, std::string_view text) {
  return write_through_draft(path, text, "create", rename_unless_taken);
}

void remove_drafts(const std::string& folder, WallTime now) {
  std::ignore = walk_folder(folder, [&](const FolderEntry& entry) {
    const std::string path = folder + "/" + entry.name;
    if (const auto info = file_info(path);
        info && entry.name.contains(kDraftMark) && now - info->modified > kDraftLife) {
      unlink(path.c_str());
    }
  });
}

}  // namespace cpuwarden
