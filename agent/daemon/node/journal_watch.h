#pragma once

#include <sys/inotify.h>

#include <algorithm>
#include <string>
#include <utility>

#include "agent/base/time.h"
#include "agent/io/inotify.h"

namespace cpuwarden {

// Says when to see whether something has changed or removed the journal.
class JournalWatch {
 public:
  static constexpr Duration kAfterChange = 1s;
  static constexpr Duration kWithoutWatch = 2s;

  explicit JournalWatch(std::string folder) : folder_(std::move(folder)) {}

  [[nodiscard]] int fd() const { return inotify_.fd(); }
  [[nodiscard]] Instant due() const { return due_; }

  // Takes in the events. Call it after the journal was looked at.
  void update(Instant now) {
    if (now >= due_) {
      const int before = std::exchange(
          watch_, inotify_.add(folder_, IN_MODIFY | IN_MOVE | IN_DELETE | IN_MOVE_SELF));
      // A folder that is new to the watch may have changed just before.
      due_ = watch_ == Inotify::kNoWatch || watch_ != before ? now + kWithoutWatch : Instant::max();
    }
    inotify_.drain([&](int /*watch*/, std::string_view name) {
      if (name.empty() || name == "journal.jsonl" || name == "lock") {
        due_ = std::min(due_, now + kAfterChange);
      }
    });
  }

 private:
  std::string folder_;
  Inotify inotify_;
  int watch_ = Inotify::kNoWatch;
  Instant due_;
};

}  // namespace cpuwarden
