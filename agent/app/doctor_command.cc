#include "agent/app/commands.h"
#include "agent/app/detail_reader.h"
#include "agent/app/doctor.h"
#include "agent/app/epp_reader.h"
#include "agent/app/node_reader.h"
#include "agent/kernel/affinity.h"
#include "agent/kube/blocking_api.h"
#include "exporters/doctor_report.h"

namespace cpuwarden {
namespace {

// As an audit reads it, but without interrupting a pinned CPU to ask for its EPP.
Snapshot read_node(const Options& options, NodeReader& reader) {
  Snapshot snapshot{.now = read_clocks(), .settings = options.settings};
  reader.read_everything(snapshot);
  derive(snapshot);
  const CgroupLayout& layout = reader.cgroup_tree().layout();
  const CpuSet& online = snapshot.topology.online;
  const CpuSet quiet = quiet_cpus(snapshot);
  if (layout.live && !online.empty()) {
    Affinity().avoid(quiet, online);
  }
  DetailReader(options.paths).read(layout, snapshot);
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

  const std::vector<NeedGroup> groups = {
      {"mounts", examine_mounts(options, layout)},
      {"bpf", examine_bpf(options, BpfEnvironment::detect(), layout)},
      {"api", examine_api(options, api.get(), snapshot.host.name)},
      {"sources", examine_sources(snapshot)},
      {"settings", examine_settings(snapshot)},
      {"corrections", examine_corrections(options, snapshot)}};
  if (!print(options.json ? doctor_json(snapshot.host.name, groups)
                          : doctor_text(snapshot.host.name, groups))) {
    return kExitUnknown;
  }
  return count_needs(groups, Need::State::kFailed) > 0 ? kExitFailed : kExitOk;
}

}  // namespace cpuwarden
