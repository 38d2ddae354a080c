#include "agent/cli/commands.h"
#include "agent/doctor/examination.h"
#include "agent/io/affinity.h"
#include "agent/io/clock.h"
#include "agent/io/output.h"
#include "agent/kube/blocking_api.h"
#include "agent/node/derive/derive.h"
#include "agent/node/derive/ownership.h"
#include "agent/sources/host/epp_reader.h"
#include "agent/sources/host/source.h"
#include "agent/sources/objects/object_source.h"
#include "agent/sources/source_table.h"

namespace cpuwarden {
namespace {

// Reads the node as an audit does, but without interrupting a pinned CPU to ask for its EPP.
Snapshot read_node(const Options& options, const CgroupLayout& layout) {
  Snapshot snapshot;
  snapshot.now = read_clocks();
  snapshot.settings = options.settings;
  std::set<std::string> changed_pods;
  ObjectSource(options, identify_host(options).name, /*replay=*/false).read(snapshot, changed_pods);
  make_stage_reader({Stage::kMachine, Stage::kPods, Stage::kLedgers}, options)(snapshot);
  derive(snapshot);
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
  const CgroupLayout layout = detect_cgroup_layout(options.paths.cgroupfs).value_or(CgroupLayout{});
  const Snapshot snapshot = read_node(options, layout);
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
