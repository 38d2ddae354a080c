#pragma once

#include <optional>
#include <string>

#include "agent/findings/ignore_rules.h"

namespace cpuwarden {

// The last good rules of --ignore-file. A default-constructed one has no file and no rules.
class IgnoreFile {
 public:
  static Result<IgnoreFile> open(const std::string& path);

  // Reads the file again, and logs what is new. True if a rule changed or expired, or the file
  // broke or was mended.
  bool refresh(WallTime now);

  [[nodiscard]] const IgnoreRules& rules() const { return rules_; }
  // Unset without a file, and empty while it is good.
  [[nodiscard]] const std::optional<std::string>& error() const { return error_; }

 private:
  bool reload();
  void take(Result<std::string> bytes);
  bool note_expiries(WallTime now);

  std::string path_;
  Result<std::string> bytes_;
  IgnoreRules rules_;
  std::optional<std::string> error_;
  WallTime expiries_told_until_ = WallTime::min();
};

}  // namespace cpuwarden
