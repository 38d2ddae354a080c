#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/base/time.h"

struct archive;

namespace cpuwarden {

// Builds a tar.gz in memory. The first failure is kept for finish().
class TarWriter {
 public:
  explicit TarWriter(WallTime now);
  TarWriter(const TarWriter&) = delete;
  TarWriter& operator=(const TarWriter&) = delete;
  ~TarWriter();

  void add_file(const std::string& path, std::string_view content,
                std::optional<WallTime> modified = {});
  // Only a folder that may stay empty needs this.
  void add_folder(const std::string& path);
  Result<std::string> finish();

 private:
  void add(const std::string& path, unsigned mode, std::string_view content, WallTime modified);
  void note(bool succeeded);

  WallTime now_;
  std::string bytes_;
  Status status_;
  archive* archive_;
};

}  // namespace cpuwarden
