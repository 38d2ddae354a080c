#include "agent/correct/setting_file.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "agent/base/text.h"
#include "agent/io/file.h"

namespace cpuwarden {

bool is_plain_path(std::string_view target) {
  return target.starts_with('/') && !target.contains('\0') &&
         std::ranges::count(split(target, '/'), "..") == 0;
}

Attempt failure_of(const Error& error) {
  if (error.code == ENOENT || error.code == ENODEV) {
    return {Outcome::kNotNeeded};
  }
  if (error.code == EROFS || error.code == EACCES || error.code == EPERM) {
    return {Outcome::kReadOnly,
            error.message + "; run as root, with this corrector's mounts and rights"};
  }
  return {Outcome::kFailed, error.message};
}

std::string spell_write(const std::string& path, const std::string& text) {
  return fmt::format("echo {} > {}", shell_word(text), shell_word(path));
}

Attempt write_setting(const std::string& path, const std::string& text, const Change& change,
                      const std::function<Result<std::string>()>& read_back) {
  // In a copy of a node this is a plain file, hence O_TRUNC.
  const auto fd = open_file(path, O_WRONLY | O_TRUNC | O_NOFOLLOW);
  if (const Status written = fd ? write_all(*fd, path, text + '\n') : propagate(fd); !written) {
    return failure_of(written.error());
  }
  const Result<std::string> value = read_back();
  if (!value) {
    return {Outcome::kNotKept, value.error().message};
  }
  if (*value != change.to) {
    return {Outcome::kNotKept, "the kernel made it " + *value, *value};
  }
  return {.outcome = Outcome::kApplied, .read_back = *value};
}

}  // namespace cpuwarden
