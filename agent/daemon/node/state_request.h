#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>

#include "agent/io/file.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {

// What a running agent sees, and what it is kept from doing.
struct RunningState {
  Snapshot snapshot;
  std::string not_correcting_because;
};

// Lets another thread ask the reactor to read the node afresh, and for a copy of what it then sees.
// So a copy is made only when someone needs it.
class StateRequest {
 public:
  StateRequest();

  // Null if the reactor has not answered within `max_wait`.
  std::shared_ptr<const RunningState> request(Duration max_wait);

  // Readable from a request until it is taken.
  [[nodiscard]] int fd() const { return requested_.get(); }
  // True if someone has asked since the last call.
  [[nodiscard]] bool take() const;
  void fulfil(RunningState state);
  // Ends every wait, now and later.
  void close();

 private:
  UniqueFd requested_;
  std::mutex one_at_a_time_;
  std::mutex mutex_;
  std::condition_variable answered_;
  bool is_awaited_ = false;
  bool is_closed_ = false;
  std::shared_ptr<const RunningState> state_;
};

}  // namespace cpuwarden
