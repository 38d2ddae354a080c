#pragma once

#include "agent/daemon/agent_options.h"
#include "agent/daemon/node/node_input.h"
#include "agent/sources/cgroups/pod_cgroups.h"
#include "agent/sources/source_table.h"
#include "tests/support/scratch.h"

namespace cpuwarden::test {

// Set up before the readers, which keep a reference.
struct OwnOptions {
  AgentOptions options;
};

// The agent's own readers on a simulated node's files. Its subclass supplies events and the API.
class FileInput : public NodeInput {
 protected:
  explicit FileInput(const SourceOptions& options)
      : read_machine_(make_stage_reader({Stage::kMachine}, options)),
        read_ledgers_(make_stage_reader({Stage::kLedgers}, options)),
        tree_(options.paths.cgroupfs) {
    tree_.scan();
  }

  // A script may pass the kubelet any flag.
  static void hide_kubelet_settings(const Scratch& node, bool hides) {
    if (hides) {
      node.write("etc/systemd/system/kubelet.service", "[Service]\nExecStart=/opt/start.sh\n");
    } else {
      node.remove("etc/systemd");
    }
  }

  void read_machine(Snapshot& snapshot) override { read_machine_(snapshot); }
  void read_ledgers(Snapshot& snapshot) override { read_ledgers_(snapshot); }
  void read_pods(const std::set<std::string>& uids, Snapshot& snapshot) override {
    reread_pod_cgroups(tree_, uids, snapshot.cgroups, snapshot.sources[Source::kCgroups]);
  }
  void follow_owners(const Snapshot& /*snapshot*/) override {}
  void read_intrusions(Snapshot& /*snapshot*/) override {}

  NodeChanges follow(const CgroupEvents& events, Snapshot& snapshot) {
    tree_.apply(events);
    NodeChanges changes{.pods = tree_.take_changed_pods()};
    read_pods(changes.pods, snapshot);
    return changes;
  }

 private:
  SourceReader read_machine_;
  SourceReader read_ledgers_;
  CgroupTree tree_;
};

}  // namespace cpuwarden::test
