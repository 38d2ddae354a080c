#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "agent/correct/corrector.h"
#include "agent/io/file.h"

namespace cpuwarden {

struct JournalKey {
  std::string corrector;
  std::string target;

  // Shorter targets come first, so that CPUs are in numerical order.
  std::strong_ordering operator<=>(const JournalKey& other) const {
    return std::forward_as_tuple(corrector, target.size(), target) <=>
           std::forward_as_tuple(other.corrector, other.target.size(), other.target);
  }
  bool operator==(const JournalKey&) const = default;
};

// What the agent did to one target in this boot.
struct JournalEntry {
  std::string original;  // the value before the latest unbroken run of the agent's writes
  std::set<std::string>
      ours;  // what the agent's writes may have left; two values after a crash mid-write

  bool operator==(const JournalEntry&) const = default;
};

// The record of writes to the node, and the lock that allows them: whoever has a Journal is the
// only process that corrects this node. The format is in docs/corrections.md.
class Journal {
 public:
  static constexpr int kVersion = 2;  // version 1 held only EPP, and is still read

  // Fails with EWOULDBLOCK if another process holds the folder.
  static Result<Journal> open(const std::string& folder, const std::string& boot_id);
  // The same, but it accepts a folder that has become read-only.
  static Result<Journal> open_to_revert(const std::string& folder, const std::string& boot_id);
  // Both readers take no lock and create nothing, so their journal must not be written.
  static Result<Journal> read(const std::string& folder, const std::string& boot_id);
  static bool is_held(const std::string& folder);

  // Writes the file again from memory if anyone else has changed or removed it. True if it did.
  Result<bool> keep();
  // Syncs the planned writes to disk. None of them may be made unless this succeeds.
  Status announce(std::string_view corrector, const std::vector<Change>& changes, WallTime now);
  // Confirmations need no sync: without one a target merely has two values that count as the
  // agent's.
  void confirm(const JournalKey& key, const std::string& value_now);
  void release(const JournalKey& key);

  [[nodiscard]] const std::map<JournalKey, JournalEntry>& entries() const { return entries_; }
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
  void append_unsynced(const std::string& line);

  UniqueFd lock_;
  UniqueFd file_;
  std::string folder_;
  std::string path_;
  std::string boot_id_;
  std::size_t size_ = 0;  // the bytes of the file's whole lines
  FileInfo as_left_;      // after our last read or write
  bool is_lock_marked_ = false;
  bool is_incomplete_ = false;
  bool is_version_1_ = false;
  std::map<JournalKey, JournalEntry> entries_;
};

}  // namespace cpuwarden
