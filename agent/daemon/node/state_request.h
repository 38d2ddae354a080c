#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>

#include "agent/io/file.h"
#include "agent/node/state/snapshot.h"
#include "agent/report/report.h"

namespace cpuwarden {

// What a running agent sees, and makes of it.
struct RunningState {
  Snapshot snapshot;
  std::shared_ptr<const Audit> audit;
};

// Lets another thread ask the reactor to read the node afresh, and for a copy of what it then sees.
// So a copy is made only when someone needs it.
class StateRequest {
 public:
  StateRequest();

  // Null if the reactor has not answered within `max_wait`.
  std::shared_ptr<const RunningState> request(Duration max_wait);
  // Makes the next request also about the values that are rarely read.
  void ask_for_reread() { is_reread_asked_ = true; }
  bool take_reread() { return is_reread_asked_.exchange(false); }

  // Readable from a request until it is taken.
  [[nodiscard]] int fd() const { return requested_.get(); }
  // True if someone has asked since the last call.
  [[nodiscard]] bool take() const;
  void fulfil(RunningState state);
  // Ends every wait, now and later.
  void close();

 private:
  UniqueFd requested_;
  std::atomic<bool> is_reread_asked_ = false;
  std::mutex one_at_a_time_;
  std::mutex mutex_;
  std::condition_variable answered_;
  bool is_awaited_ = false;
  bool is_closed_ = false;
  std::shared_ptr<const RunningState> state_;
};

}  // namespace cpuwarden
