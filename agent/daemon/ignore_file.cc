#include "agent/daemon/ignore_file.h"

#include "agent/daemon/ignore_format.h"
#include "agent/io/file.h"
#include "agent/io/log.h"

namespace cpuwarden {

Result<IgnoreFile> IgnoreFile::open(const std::string& path) {
  IgnoreFile file;
  file.path_ = path;
  file.take(read_file(path, kMebibyte));
  const std::string error = file.error_.value_or("");
  return error.empty() ? Result<IgnoreFile>(std::move(file)) : fail("{}", error);
}

bool IgnoreFile::refresh(WallTime now) {
  if (path_.empty()) {
    return false;
  }
  const bool reloaded = reload();
  return note_expiries(now) || reloaded;
}

// The content is compared, because a ConfigMap changes by a swap of links, and timestamps can miss
// a second save.
bool IgnoreFile::reload() {
  auto bytes = read_file(path_, kMebibyte);
  if (bytes == bytes_) {
    return false;
  }
  take(std::move(bytes));
  const std::string count = std::to_string(rules_.size());
  if (const std::string cause = error_.value_or(""); cause.empty()) {
    log::info("reloaded the ignore file", {{"rules", count}});
  } else {
    log::warn("the ignore file is broken; keeping its last good rules",
              {{"rules", count}, {"cause", cause}});
  }
  return true;
}

void IgnoreFile::take(Result<std::string> bytes) {
  bytes_ = std::move(bytes);
  if (!bytes_) {
    error_ = bytes_.error().message;
  } else if (auto rules = parse_ignore_rules(*bytes_); !rules) {
    error_ = fmt::format("{}: {}", path_, rules.error().message);
  } else {
    rules_ = std::move(*rules);
    error_ = "";
    expiries_told_until_ = WallTime::min();
  }
}

bool IgnoreFile::note_expiries(WallTime now) {
  const WallTime told_until = std::exchange(expiries_told_until_, now);
  bool any = false;
  for (std::size_t i = 0; i < rules_.size(); ++i) {
    if (const Silence& rule = rules_[i].silence; rule.expires > told_until && rule.expires <= now) {
      log::warn("an ignore rule has expired; remove or renew it",
                {{"rule", std::to_string(i + 1)},
                 {"expired", rfc3339(rule.expires)},
                 {"reason", rule.reason}});
      any = true;
    }
  }
  return any;
}

}  // namespace cpuwarden
