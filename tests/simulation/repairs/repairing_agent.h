#pragma once

#include <functional>

#include "agent/daemon/node/reactor.h"
#include "tests/simulation/file_input.h"
#include "tests/simulation/repairs/repair_world.h"

namespace cpuwarden::test {

// The real reactor, auditor, readers and correctors. Only the API is handed in from the world.
class RepairingAgent : private OwnOptions, private FileInput, private ApiQueue {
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
  NodeChanges read_changes(Snapshot& snapshot) override;
  void read_ledgers(Snapshot& snapshot) override;
  ApiQueue* api() override { return this; }
  bool submit(Task /*task*/, bool /*urgent*/) override { return false; }
  void confirm(Instant since) override;

  void list_pods();

  RepairWorld& world_;
  RepairFlaw flaw_;
  Hooks hooks_;
  Auditor auditor_;
  Reactor reactor_;
  std::optional<AuditJob> job_;
  std::map<std::string, Pod> listed_;
  Instant confirmed_at_;
  Instant job_done_at_ = Instant::max();
  Instant wake_at_ = Instant::max();
  Instant list_at_ = Instant::max();
  bool is_watch_silent_;
  bool is_correcting_ = false;
  bool is_rereading_ = false;  // between the engine's reads of the pods and of the ledgers
  bool skips_read_ = false;
  int rereads_ = 0;
  std::string checkpoint_;
};

}  // namespace cpuwarden::test
