#pragma once

#include "agent/daemon/daemon.h"
#include "agent/daemon/node/audit_thread.h"
#include "agent/daemon/node/condition_keeper.h"
#include "agent/daemon/node/history_feed.h"
#include "agent/daemon/node/host_input.h"
#include "agent/daemon/node/journal_watch.h"
#include "agent/daemon/node/news_filter.h"
#include "agent/daemon/node/notifier.h"
#include "agent/daemon/node/reactor.h"
#include "agent/daemon/node/state_request.h"
#include "agent/io/resident_memory.h"
#include "agent/sources/kubelet/checkpoint_watch.h"

namespace cpuwarden {

// Connects the reactor to a real node, to the audit thread and to the daemon.
class NodeService {
 public:
  NodeService(const AgentOptions& options, HostInput& input, Daemon& daemon,
              StateRequest& state_request);

  // Returns when the daemon is told to stop.
  void run();

 private:
  Instant step(bool has_events);
  void publish(std::shared_ptr<const Audit> audit, const FindingChanges& changes);
  Observation observe(Instant now);
  void pass_on_readings();
  [[nodiscard]] Instant next_tick() const;

  const AgentOptions& options_;
  HostInput& input_;
  Daemon& daemon_;
  StateRequest& state_request_;
  CheckpointWatch checkpoints_;
  std::optional<JournalWatch> journal_watch_;
  Notifier notifier_;
  ConditionKeeper condition_;
  HeapTrimmer heap_;
  HistoryFeed history_;
  NewsFilter news_;
  AuditThread audit_thread_;
  Reactor reactor_;
  Instant last_tick_;
  Instant audit_started_;
  Instant state_asked_at_ = Instant::max();
};

}  // namespace cpuwarden
