#pragma once

#include <memory>

#include "agent/daemon/agent_options.h"
#include "agent/daemon/changes.h"
#include "agent/history/history_store.h"
#include "agent/node/state/writes.h"

namespace cpuwarden {

class Tracer;

// Writes what happens on the node into its history.
class HistoryFeed {
 public:
  explicit HistoryFeed(const AgentOptions& options);
  HistoryFeed(const HistoryFeed&) = delete;
  HistoryFeed& operator=(const HistoryFeed&) = delete;
  ~HistoryFeed();

  // `before` is null for the first audit.
  void audit(const Audit* before, const Audit& after, const FindingChanges& changes,
             const Writes& writes);
  void readings(const LostTimeReadings& readings, Now now);
  void correction(const Correction& made);
  // Hands over the last minutes of the agent that ran before, so that its findings stay open.
  void restore_stalls(Tracer& tracer) const;

  [[nodiscard]] const std::shared_ptr<HistoryStore>& store() const { return store_; }

 private:
  std::shared_ptr<HistoryStore> store_;
  Now last_clocks_;
};

}  // namespace cpuwarden
