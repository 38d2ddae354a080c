#pragma once

#include <functional>

#include "agent/daemon/node/reactor.h"
#include "tests/simulation/repairs/repair_world.h"

namespace cpuwarden::test {

// The real reactor, engine, correctors and checks, and the real readers of addresses and masks. The
// ledger, the cgroups and the API are handed in from the world.
class RepairingAgent : private NodeInput, private ApiQueue {
 public:
  struct Hooks {
    // Around each read that the engine makes before or after a write.
    std::function<void()> before_reread;
    std::function<void()> after_reread;
    std::function<void(const Audit&)> reported;
    std::function<void(const Correction&)> corrected;
  };

  RepairingAgent(RepairWorld& world, RepairFlaw flaw, Hooks hooks);

  void world_changed();
  // The real agent lists again after minutes of silence, which is longer than a history.
  void end_the_watchs_silence() {
    is_watch_silent_ = false;
    world_changed();
  }
  [[nodiscard]] Instant next() const;
  void step();

 private:
  void begin_audit(Snapshot& /*snapshot*/) override {}
  bool read_next_part(Snapshot& snapshot) override;
  InputChanges read_changes(bool ledger_changed, Snapshot& snapshot) override;
  void read_ledgers(Snapshot& /*snapshot*/) override {}
  void follow_owners(const Snapshot& /*snapshot*/) override {}
  void read_intrusions(Snapshot& /*snapshot*/) override {}
  ApiQueue* api() override { return this; }
  bool submit(Task /*task*/, bool /*urgent*/) override { return false; }
  void confirm(Instant since) override;

  InputChanges read(Snapshot& snapshot);
  void read_pod(const RepairPod& pod, Snapshot& snapshot) const;
  void read_details(Snapshot& snapshot);
  void list_pods();

  RepairWorld& world_;
  RepairFlaw flaw_;
  Hooks hooks_;
  AgentOptions options_;
  SourceReader read_addresses_;
  SourceReader read_masks_;
  AuditWorker worker_;
  Reactor reactor_;
  std::optional<AuditJob> job_;
  std::map<std::string, Pod> listed_;
  Instant confirmed_at_;
  Instant job_done_at_ = Instant::max();
  Instant wake_at_ = Instant::max();
  Instant list_at_ = Instant::max();
  bool is_watch_silent_;
  bool is_correcting_ = false;
  int rereads_ = 0;
};

}  // namespace cpuwarden::test
