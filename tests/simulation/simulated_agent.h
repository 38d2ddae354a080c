#pragma once

#include "agent/daemon/node/reactor.h"
#include "tests/simulation/file_input.h"
#include "tests/simulation/simulated_api.h"

namespace cpuwarden::test {

// One process of the agent. The reactor, the auditor, the readers of files and all writes are the
// real ones. Only API objects come straight from the world, and an audit takes simulated time,
// during which events go on.
class SimulatedAgent : public Listener, private OwnOptions, private FileInput {
 public:
  SimulatedAgent(World& world, Invariants& invariants, Flaw flaw);

  void cgroup_changed(const CgroupEvent& event) override;
  void checkpoint_changed() override;
  void pods_changed() override;
  void workload_changed() override;

  // Null on a node with no API access.
  SimulatedApi* api() override { return api_ ? &*api_ : nullptr; }
  [[nodiscard]] Instant next() const;
  void step();

 private:
  void read_machine(Snapshot& snapshot) override;
  void read_ledgers(Snapshot& snapshot) override;
  NodeChanges read_changes(Snapshot& snapshot) override;

  void wake();
  void handle_events();
  void submit(AuditJob job);
  void finish_audit();

  World& world_;
  Invariants& invariants_;
  Flaw flaw_;
  std::optional<SimulatedApi> api_;
  Auditor auditor_;
  Reactor reactor_;
  AuditJob job_;
  AuditResult result_;
  Instant job_read_at_ = Instant::max();
  Instant job_done_at_ = Instant::max();
  Instant wake_at_ = Instant::max();
  CgroupEvents events_;
  bool has_new_checkpoint_ = false;
  bool may_read_ledgers_ = true;
  bool rushes_in_a_pod_ = false;  // just after the next read of the ledgers
};

}  // namespace cpuwarden::test
