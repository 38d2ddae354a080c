#pragma once

#include <memory>
#include "agent/daemon/agent_options.h"
#include "agent/daemon/changes.h"
#include "agent/history/history_store.h"
#include "agent/node/state/writes.h"

namespace cpuwarden {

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
  void correction(const Correction& made);

  [[nodiscard]] const std::shared_ptr<HistoryStore>& store() const { return store_; }

 private:
  std::shared_ptr<HistoryStore> store_;
};

}  // namespace cpuwarden
