#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "agent/correct/epp_plan.h"
#include "agent/io/file.h"

namespace cpuwarden {

// What the agent did to one CPU in this boot.
struct Claim {
  std::string original;        // before the latest unbroken run of our writes
  std::set<std::string> ours;  // what those may have left; two values after a crash mid-write

  bool operator==(const Claim&) const = default;
};

// The record of EPP writes, and the lock that allows them: whoever has a Journal is the only
// process that corrects this node. The format is in docs/corrections.md.
class Journal {
 public:
  static constexpr int kVersion = 1;

  // Fails with EWOULDBLOCK if another process holds the folder.
  static Result<Journal> open(const std::string& folder, const std::string& boot_id);
  // The same, but content with a folder that has become read-only.
  static Result<Journal> open_to_revert(const std::string& folder, const std::string& boot_id);
  // For an onlooker: neither creates anything.
  static Status verify(const std::string& folder, const std::string& boot_id);
  static bool is_held(const std::string& folder);

  // Writes the file again from memory if anyone else has changed or removed it. True if it did.
  Result<bool> keep();
  // On disk when it returns. Nothing may be written to sysfs otherwise.
  Status announce(const std::vector<EppChange>& changes, WallTime now);
  // These need no sync: without them a CPU merely has two values that count as ours.
  void confirm(int cpu, const std::string& value_now);
  void release(int cpu);

  [[nodiscard]] const std::map<int, Claim>& claims() const { return claims_; }
  // Writes were made in this boot whose records are gone.
  [[nodiscard]] bool is_incomplete() const { return is_incomplete_; }

 private:
  Journal(const std::string& folder, std::string boot_id)
      : folder_(folder), path_(folder + "/journal.jsonl"), boot_id_(std::move(boot_id)) {}
  static Result<Journal> open(const std::string& folder, const std::string& boot_id, int access);
  Status lock(int access);
  [[nodiscard]] std::string lock_mark() const;
  Status mark_lock();
  Status load();
  Status rewrite();
  Status append(const std::string& lines);
  Status replay(std::string_view line);
  void note(const std::string& line);

  UniqueFd lock_;
  UniqueFd file_;
  std::string folder_;
  std::string path_;
  std::string boot_id_;
  std::size_t size_ = 0;  // of its whole lines
  FileInfo as_left_;      // after our last read or write
  bool is_lock_marked_ = false;
  bool is_incomplete_ = false;
  std::map<int, Claim> claims_;
};

}  // namespace cpuwarden
