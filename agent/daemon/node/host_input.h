#pragma once

#include <memory>
#include <set>
#include <vector>

#include "agent/daemon/agent_options.h"
#include "agent/daemon/node/node_input.h"
#include "agent/io/affinity.h"
#include "agent/sources/cgroups/cgroup_tree.h"
#include "agent/sources/common/source_module.h"
#include "agent/sources/objects/object_source.h"
#include "agent/tracing/tracer.h"
#include "agent/tracing/writer_watch.h"

namespace cpuwarden {

// A real node, or a copy of one: its files, its API objects and, once started, BPF.
class HostInput : public NodeInput {
 public:
  explicit HostInput(const AgentOptions& options);

  // Without this, only files and objects are read.
  Status start_bpf();
  // Needs start_bpf() first. Without the watch, others' writes are found later, and have no name.
  Status start_writer_watch();
  // What to start the reactor with. It holds the settings, and whether BPF runs.
  [[nodiscard]] Snapshot first_snapshot() const;

  void read_machine(Snapshot& snapshot) override;
  void read_ledgers(Snapshot& snapshot) override { read_ledgers_(snapshot); }
  NodeChanges read_changes(Snapshot& snapshot) override;
  void read_pods(const std::set<std::string>& uids, Snapshot& snapshot) override;
  void follow_owners(const Snapshot& snapshot) override;
  void read_intrusions(Snapshot& snapshot) override;
  ApiThread* api() override { return objects_.api(); }

  // Reads the kernel's counters.
  Observation observe(const Snapshot& snapshot, Instant now);
  // Drops the series of the containers that an audit found gone.
  void forget_gone_containers(const Snapshot& snapshot);
  // The readings made since the last call.
  LostTimeReadings take_readings() {
    return tracer_ ? tracer_->take_readings() : LostTimeReadings();
  }
  // Null without BPF.
  Tracer* tracer() { return tracer_.get(); }
  // A descriptor becomes readable when there are changes to read.
  [[nodiscard]] std::vector<int> event_fds();
  // When read_changes() and follow_owners() must be called again, if no event comes before.
  [[nodiscard]] Instant next_poll(Instant last) const;

 private:
  CgroupEvents take_events(Instant now);
  [[nodiscard]] bool has_events() const { return tracer_ && tracer_->event_fd() >= 0; }
  void sample(const Snapshot& snapshot, Instant now);
  void avoid_pinned_cpus(const Snapshot& snapshot);

  const AgentOptions& options_;
  bool is_live_;  // the cgroups are this kernel's
  bool is_replay_;
  SourceStatus bpf_status_;
  Affinity affinity_;
  SourceReader read_machine_;
  SourceReader read_ledgers_;
  CgroupTree tree_;
  ObjectSource objects_;
  std::unique_ptr<Tracer> tracer_;
  std::unique_ptr<WriterWatch> writers_;
  bool has_unpinned_cpu_ = true;
};

}  // namespace cpuwarden
