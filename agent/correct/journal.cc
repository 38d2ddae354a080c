#include "agent/correct/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "agent/base/text.h"
#include "agent/correct/correct_options.h"
#include "agent/io/json.h"
#include "agent/io/json_writer.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kCompactAt = 4 * kMebibyte;

JsonObject journal_line(std::string_view op, const std::string& boot_id, const JournalKey& key) {
  return JsonObject()
      .text("op", op)
      .text("boot", boot_id)
      .text("corrector", key.corrector)
      .text("target", key.target);
}

// Empty if the line is damaged. A line of version 1 has a CPU's number, and is about EPP.
std::optional<JournalKey> key_of_line(Json line) {
  if (const auto cpu = line["cpu"].integer(); cpu && *cpu >= 0 && *cpu < CpuSet::kLimit) {
    return JournalKey{std::string(kEppAction), std::to_string(*cpu)};
  }
  const JournalKey key{line["corrector"].text(), line["target"].text()};
  return key.corrector.empty() || key.target.empty() ? std::nullopt : std::optional(key);
}

}  // namespace

Result<Journal> Journal::open(const std::string& folder, const std::string& boot_id) {
  return open(folder, boot_id, O_RDWR);
}

Result<Journal> Journal::open_to_revert(const std::string& folder, const std::string& boot_id) {
  return open(folder, boot_id, may_write(folder) ? O_RDWR : O_RDONLY);
}

Result<Journal> Journal::open(const std::string& folder, const std::string& boot_id, int access) {
  if (boot_id.empty()) {
    return fail(
        "there is no boot id to tell this boot's records by; make the host's "
        "/proc/sys/kernel/random/boot_id readable");
  }
  Journal journal(folder, boot_id);
  const Status locked = journal.lock(access);
  const Status loaded = locked ? journal.load() : locked;
  return loaded ? Result<Journal>(std::move(journal)) : propagate(loaded);
}

Status Journal::lock(int access) {
  const Status made = make_folders(folder_);
  auto file = made ? open_file(folder_ + "/lock", access | O_CREAT) : propagate(made);
  if (!file) {
    return fail("{}; --path.state must be a writable folder", file.error().message);
  }
  if (flock(file->get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) {
      return system_failure("lock", folder_);
    }
    return std::unexpected(
        Error{fmt::format("another cpuwarden holds {}/lock; stop it first", folder_), EWOULDBLOCK});
  }
  lock_ = std::move(*file);
  is_lock_marked_ = lock_mark() == boot_id_;
  return {};
}

// The lock file holds the id of the last boot with a write, so that a missing journal shows.
std::string Journal::lock_mark() const { return read_value(folder_ + "/lock").value_or(""); }

Status Journal::mark_lock() {
  const std::string line = boot_id_ + '\n';
  if (!is_lock_marked_ && (pwrite(lock_.get(), line.data(), line.size(), 0) < 0 ||
                           ftruncate(lock_.get(), std::ssize(line)) != 0)) {
    return system_failure("write", folder_ + "/lock");
  }
  is_lock_marked_ = true;
  return {};
}

// A lock on an unlinked file keeps nobody out, and a record in one helps nobody.
Result<bool> Journal::keep() {
  if (!is_still_at(lock_, folder_ + "/lock")) {
    if (const Status locked = lock(O_RDWR); !locked) {
      return propagate(locked);
    }
    Journal theirs(folder_, boot_id_);  // another may have had the lock meanwhile
    std::ignore = theirs.load();
    entries_.merge(theirs.entries_);
  }
  if (file_info(path_).value_or(FileInfo{}) == as_left_) {
    return false;
  }
  const Status rewritten = rewrite();
  return rewritten ? Result<bool>(true) : propagate(rewritten);
}

Result<Journal> Journal::read(const std::string& folder, const std::string& boot_id) {
  Journal journal(folder, boot_id);
  journal.is_lock_marked_ = !boot_id.empty() && journal.lock_mark() == boot_id;
  const Status loaded = journal.load();
  return loaded ? Result<Journal>(std::move(journal)) : propagate(loaded);
}

bool Journal::is_held(const std::string& folder) {
  const auto lock = open_file(folder + "/lock", O_RDONLY);
  return lock && flock(lock->get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

Status Journal::load() {
  as_left_ = file_info(path_).value_or(FileInfo{});
  const auto text = read_file(path_);
  if (!text) {
    is_incomplete_ = is_lock_marked_;
    return text.error().code == ENOENT ? Status{} : propagate(text);
  }
  auto lines = split(*text, '\n');
  lines.pop_back();                // empty, or cut by a crash and so never acted on
  is_incomplete_ = lines.empty();  // no crash does that, since the first line is written atomically
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (const Status status = replay(lines[i]); !status) {
      return fail("{} line {}: {}", path_, i + 1, status.error().message);
    }
    size_ += lines[i].size() + 1;
  }
  return {};
}

Status Journal::replay(std::string_view line) {
  strip_prefix(line, "\xEF\xBB\xBF");
  if (trim(line).empty()) {
    return {};
  }
  const auto parsed = Document::parse(line);
  const Json entry = parsed ? parsed->root() : Json{};
  if (const auto version = entry["version"].integer()) {
    is_incomplete_ = is_incomplete_ || entry["incomplete_in"].text() == boot_id_;
    is_version_1_ = *version == 1;
    return *version == kVersion || is_version_1_
               ? Status{}
               : fail("format {} is from a later cpuwarden; upgrade, or move the file away",
                      *version);
  }
  const std::string op = entry["op"].text();
  const auto key = key_of_line(entry);
  if (!key || (op != "write" && op != "read" && op != "release")) {
    return fail("it is damaged; delete that line, or move the file away to start afresh");
  }
  // A record with no boot id may be of this boot, and revert checks the value before it writes.
  if (const std::string boot = entry["boot"].text(); !boot.empty() && boot != boot_id_) {
    return {};
  }
  JournalEntry& written = entries_[*key];
  if (op == "write") {
    const std::string old_value = entry["old"].text();
    if (written.ours.contains(old_value)) {
      written.ours = {old_value, entry["new"].text()};
    } else {
      written = {.original = old_value, .ours = {entry["new"].text()}};
    }
  } else if (const std::string value = entry["value"].text();
             op == "read" && !written.ours.empty() && value != written.original) {
    written.ours = {value};
  } else {
    entries_.erase(*key);
  }
  return {};
}

Status Journal::rewrite() {
  std::string text = JsonObject()
                         .number("version", kVersion)
                         .text_if_set("incomplete_in", is_incomplete_ ? boot_id_ : "")
                         .str() +
                     '\n';
  for (const auto& [key, written] : entries_) {
    std::string old_value = written.original;
    for (const std::string& value : written.ours) {
      text += journal_line("write", boot_id_, key).text("old", old_value).text("new", value).str() +
              '\n';
      old_value = value;
    }
  }
  const Status status = replace_file(path_, text);
  if (status) {
    size_ = text.size();
    is_version_1_ = false;
    file_ = {};
    as_left_ = file_info(path_).value_or(FileInfo{});
    as_left_.size = size_;
  }
  return status && !entries_.empty() ? mark_lock() : status;
}

Status Journal::append(const std::string& lines) {
  if (size_ == 0 || size_ > kCompactAt || is_version_1_) {
    if (Status status = rewrite(); !status) {
      return status;
    }
  }
  if (!file_) {
    auto file = open_file(path_, O_WRONLY | O_APPEND);
    if (!file) {
      size_ = file.error().code == ENOENT ? 0 : size_;
      return propagate(file);
    }
    // Drops what a crash or a full disk left of a line.
    if (ftruncate(file->get(), static_cast<off_t>(size_)) != 0) {
      return system_failure("repair", path_);
    }
    file_ = std::move(*file);
  }
  Status status = write_all(file_, path_, lines);
  const FileInfo after = file_info(path_).value_or(FileInfo{});
  // Otherwise someone else has written too, and keep() must see that.
  if (after.inode == as_left_.inode && (!status || after.size == size_ + lines.size())) {
    as_left_ = after;
  }
  if (status) {
    size_ += lines.size();
  } else {
    file_ = {};
  }
  return status;
}

Status Journal::announce(std::string_view corrector, const std::vector<Change>& changes,
                         WallTime now) {
  if (const auto kept = keep(); !kept) {
    return propagate(kept);
  }
  std::vector<std::string> lines;
  lines.reserve(changes.size());
  for (const Change& change : changes) {
    lines.push_back(journal_line("write", boot_id_, {std::string(corrector), change.target})
                        .text("old", change.from)
                        .text("new", change.to)
                        .text("time", rfc3339(now))
                        .str());
  }
  Status status = append(join(lines, "\n") + '\n');
  if (status && fdatasync(file_.get()) != 0) {
    return system_failure("sync", path_);
  }
  status = status ? mark_lock() : status;
  for (const std::string& line : lines) {
    status = status ? replay(line) : status;
  }
  return status;
}

void Journal::confirm(const JournalKey& key, const std::string& value_now) {
  append_unsynced(journal_line("read", boot_id_, key).text("value", value_now).str());
}

void Journal::release(const JournalKey& key) {
  append_unsynced(journal_line("release", boot_id_, key).str());
  if (entries_.empty() && !is_incomplete_) {  // a missing journal would now be no loss
    is_lock_marked_ = ftruncate(lock_.get(), 0) != 0;
  }
}

void Journal::append_unsynced(const std::string& line) {
  std::ignore = append(line + '\n');
  std::ignore = replay(line);
}

}  // namespace cpuwarden
