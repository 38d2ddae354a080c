#include "agent/sources/source_table.h"

#include "agent/node/derive/claims.h"
#include "agent/node/derive/counter_trends.h"
#include "agent/sources/cgroups/source.h"
#include "agent/sources/cni/source.h"
#include "agent/sources/common/capture.h"
#include "agent/sources/crio/source.h"
#include "agent/sources/dra/source.h"
#include "agent/sources/host/source.h"
#include "agent/sources/isolation/source.h"
#include "agent/sources/koordinator/source.h"
#include "agent/sources/kubelet/source.h"
#include "agent/sources/kubelet_config/source.h"
#include "agent/sources/nri/source.h"
#include "agent/sources/objects/source.h"

namespace cpuwarden {
namespace {

SourceReader in_sequence(std::vector<SourceReader> readers, const SourceOptions& options) {
  return [readers = std::move(readers), &options](Snapshot& snapshot) {
    for (const SourceReader& read : readers) {
      read(snapshot);
    }
    apply_captured_statuses(options, snapshot.sources);
  };
}

}  // namespace

// `doctor` lists them in this order.
const std::vector<SourceModule>& source_table() {
  static const std::vector<SourceModule> kModules = {
      topology_source(),
      cgroups_source(),
      kubelet_config_source(),
      kubelet_process_source(),
      kubelet_cpu_source(),
      kubelet_memory_source(),
      kubelet_device_source(),
      pod_logs_source(),
      numa_memory_source(),
      interrupts_source(),
      cpuinfo_source(),
      isolation_source(),
      cni_source(),
      crio_source(),
      pods_source(),
      power_source(),
      kubelet_dra_source(),
      dra_cpu_source(),
      nri_source(),
      koordinator_cpu_source(),
  };
  return kModules;
}

SourceReader make_stage_reader(std::initializer_list<Stage> stages, const SourceOptions& options) {
  std::vector<SourceReader> readers;
  for (const Stage stage : stages) {
    if (stage == Stage::kMachine) {
      readers.emplace_back(
          [&options](Snapshot& snapshot) { snapshot.host = identify_host(options); });
    }
    for (const SourceModule& module : source_table()) {
      if (module.stage == stage && module.make_reader != nullptr) {
        readers.push_back(module.make_reader(options));
      }
    }
  }
  return in_sequence(std::move(readers), options);
}

SourceReader make_detail_reader(const SourceOptions& options) {
  std::vector<SourceReader> readers;
  for (const SourceModule& module : source_table()) {
    if (module.make_detail_reader != nullptr) {
      readers.push_back(module.make_detail_reader(options));
    }
  }
  readers.emplace_back(record_counters);
  return in_sequence(std::move(readers), options);
}

Result<CpuClaims> read_claims(const SourceOptions& options) {
  Snapshot snapshot;
  make_stage_reader({Stage::kLedgers}, options)(snapshot);
  CpuClaims claims = merge_claims(snapshot);
  if (claims.is_current) {
    return claims;
  }
  const auto ledgers = claim_ledgers();
  const auto worst = std::ranges::max_element(ledgers, {}, [&](const ClaimLedger& ledger) {
    return snapshot.sources[ledger.source].state;
  });
  return fail("{}", snapshot.sources[worst->source].detail);
}

// The files that change with every pod are copied first, so that they agree with each other.
Status capture_sources(Capture& capture) {
  for (const Stage stage : {Stage::kLedgers, Stage::kPods, Stage::kMachine}) {
    for (const SourceModule& module : source_table()) {
      if (module.stage == stage && module.capture != nullptr && capture.status) {
        module.capture(capture);
      }
    }
  }
  return capture.status;
}

}  // namespace cpuwarden
