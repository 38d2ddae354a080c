#pragma once

#include <memory>
#include <set>
#include <vector>

#include "agent/daemon/agent_options.h"
#include "agent/daemon/node/node_input.h"
#include "agent/io/affinity.h"
#include "agent/sources/node_reader.h"
#include "agent/tracing/tracer.h"
#include "agent/tracing/writer_watch.h"

namespace cpuwarden {

// A real node, or a copy of one: its files, its API objects and, once started, BPF.
class HostInput : public NodeInput {
 public:
  explicit HostInput(const AgentOptions& options);

  // Without this, only files and objects are read.
  Status start_bpf();
  // Call it after start_bpf(). Without it, others' writes are found later, and have no name.
  Status start_writer_watch();
  // What to start the reactor with. It holds the settings, and whether BPF runs.
  [[nodiscard]] Snapshot first_snapshot() const;

  void begin_audit(Snapshot& snapshot) override;
  bool read_next_part(Snapshot& snapshot) override;
  InputChanges read_changes(bool ledger_changed, Snapshot& snapshot) override;
  void read_ledgers(Snapshot& snapshot) override { reader_.read_ledgers(snapshot); }
  void follow_owners(const Snapshot& snapshot) override;
  void follow_cgroups(const Snapshot& snapshot) override;
  void read_intrusions(Snapshot& snapshot) override;
  ApiThread* api() override { return reader_.api(); }

  // Reads the kernel's counters.
  Observation observe(const Snapshot& snapshot, Instant now);
  // Those made since the last call.
  std::vector<StallReading> take_stall_readings() {
    return tracer_ ? tracer_->take_stall_readings() : std::vector<StallReading>();
  }
  // One of these is readable when there are changes to read.
  [[nodiscard]] std::vector<int> event_fds();
  // When read_changes() and follow_owners() must be called again, if no event comes before.
  [[nodiscard]] Instant next_poll(Instant last) const;

 private:
  CgroupEvents take_events(Instant now);
  [[nodiscard]] bool has_events() const { return tracer_ && tracer_->event_fd() >= 0; }
  void sample(const Snapshot& snapshot, Instant now);
  void avoid_pinned_cpus(const Snapshot& snapshot);

  const AgentOptions& options_;
  bool is_replay_;
  SourceStatus bpf_status_;
  Affinity affinity_;
  NodeReader reader_;
  std::unique_ptr<Tracer> tracer_;
  std::unique_ptr<WriterWatch> writers_;
  bool have_pods_changed_ = false;  // since the series of those that are gone were dropped
  Instant batch_from_;
  std::optional<Instant> told_batch_from_;
  bool has_unpinned_cpu_ = true;
};

}  // namespace cpuwarden
