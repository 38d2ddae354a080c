#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "agent/io/file.h"

namespace cpuwarden {

// A file that is read and parsed again only if it may have changed.
template <typename Value>
class ParsedFile {
 public:
  // An error names the file.
  template <typename Parse>
  const Result<Value>& read(const std::string& path, WallTime now, Parse parse) {
    const Result<FileInfo> info = file_info(path);
    if (!info) {
      is_settled_ = false;
      return value_ = propagate(info);
    }
    if (std::exchange(info_, *info) == *info && is_settled_) {
      return value_;
    }
    const auto text = read_file(path);
    value_ = text ? parse(*text) : propagate(text);
    if (text && !value_) {
      value_.error().message = fmt::format("{}: {}", path, value_.error().message);
    }
    is_settled_ = text && info_.is_settled_at(now);
    return value_;
  }

  // Since the file was last written, as of the last read.
  [[nodiscard]] Duration age(WallTime now) const {
    return std::max(Duration::zero(), now - info_.modified);
  }

 private:
  FileInfo info_;
  bool is_settled_ = false;
  Result<Value> value_;
};

}  // namespace cpuwarden
