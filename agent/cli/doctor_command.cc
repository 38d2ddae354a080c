#include "agent/cli/commands.h"
#include "agent/doctor/examination.h"
#include "agent/io/affinity.h"
#include "agent/io/clock.h"
#include "agent/io/output.h"
#include "agent/kube/blocking_api.h"
#include "agent/node/derive/derive.h"
#include "agent/node/derive/ownership.h"
#include "agent/sources/host/epp_reader.h"
#include "agent/sources/node_reader.h"

namespace cpuwarden {
namespace {

// Reads the node as an audit does, but without interrupting a pinned CPU to ask for its EPP.
Snapshot read_node(const Options& options, NodeReader& reader) {
  Snapshot snapshot;
  snapshot.now = read_clocks();
  snapshot.settings = options.settings;
  reader.read_everything(snapshot);
  derive(snapshot);
  const CgroupLayout& layout = reader.cgroup_tree().layout();
  const CpuSet& online = snapshot.topology.online;
  const CpuSet quiet = quiet_cpus(snapshot);
  if (layout.live && !online.empty()) {
    Affinity().avoid(quiet, online);
  }
  make_detail_reader(options)(snapshot);
  const bool all_quiet = !online.empty() && quiet.covers(online);
  EppReader(options.paths, {}).read(all_quiet ? CpuSet{*online.begin()} : online - quiet, snapshot);
  return snapshot;
}

}  // namespace

int doctor_command(const Options& options) {
  NodeReader reader(options, /*replay=*/false);
  const Snapshot snapshot = read_node(options, reader);
  const CgroupLayout& layout = reader.cgroup_tree().layout();
  const auto connection = connection_for(options, /*replay=*/false);
  const auto api = connection ? std::make_unique<BlockingApi>(*connection) : nullptr;

  const std::vector<PrerequisiteGroup> groups = examine_node(
      options, snapshot, layout, examine_rights(options, api.get(), snapshot.host.name));
  if (!print(options.json ? doctor_json(snapshot.host.name, groups)
                          : doctor_text(snapshot.host.name, groups))) {
    return kExitUnknown;
  }
  return count_prerequisites(groups, Prerequisite::State::kFailed) > 0 ? kExitFailed : kExitOk;
}

}  // namespace cpuwarden
