#pragma once

#include <set>

#include "agent/daemon/node/reactor.h"
#include "tests/simulation/simulated_api.h"

namespace cpuwarden::test {

// One process of the agent. The reactor, the audit worker, the ledger readers and all writes are
// the real ones. Only cgroups and API objects come straight from the world, and an audit takes
// simulated time, during which events go on.
class SimulatedAgent : public Listener, private NodeInput {
 public:
  SimulatedAgent(World& world, Invariants& invariants, Flaw flaw);

  void cgroup_changed(const std::string& pod_uid) override;
  void checkpoint_changed() override;
  void pods_changed() override;
  void workload_changed() override;

  // Null on a node with no API access.
  SimulatedApi* api() override { return api_ ? &*api_ : nullptr; }
  [[nodiscard]] Instant next() const;
  void step();

 private:
  void begin_audit(Snapshot& /*snapshot*/) override {}
  bool read_next_part(Snapshot& snapshot) override;
  InputChanges read_changes(bool ledger_changed, Snapshot& snapshot) override;
  void read_ledgers(Snapshot& snapshot) override;
  void follow_owners(const Snapshot& /*snapshot*/) override {}
  void read_intrusions(Snapshot& /*snapshot*/) override {}

  void wake();
  void submit(AuditJob job);
  void finish_audit();
  void read_cgroups(Snapshot& snapshot);
  void read_cgroup(const SimulatedPod& pod, Snapshot& snapshot);

  World& world_;
  Invariants& invariants_;
  Flaw flaw_;
  AgentOptions options_;
  std::optional<SimulatedApi> api_;
  SourceReader read_checkpoint_;
  AuditWorker worker_;
  Reactor reactor_;

  AuditJob job_;
  Instant job_done_at_ = Instant::max();
  Instant wake_at_ = Instant::max();
  std::set<std::string> hints_;
  bool lost_events_ = false;
  bool checkpoint_event_ = false;
  bool has_new_checkpoint_ = false;
};

}  // namespace cpuwarden::test
