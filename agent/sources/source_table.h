// The table of a node's sources, and what is built from it.
#pragma once

#include <vector>

#include "agent/sources/common/source_module.h"

namespace cpuwarden {

// BPF and cpufreq are not listed. Reading them is tied to the reactor's events and writes.
const std::vector<SourceModule>& source_table();

// One reader for all the sources of these stages. The options must outlive it.
SourceReader make_stage_reader(std::initializer_list<Stage> stages, const SourceOptions& options);

// One reader for all of NodeDetails.
SourceReader make_detail_reader(const SourceOptions& options);
// Reads the ledgers of CPUs from their files. Any thread may call it.
Result<CpuClaims> read_claims(const SourceOptions& options);
// Adds every source's files, and stops at the first failure.
Status capture_sources(Capture& capture);

}  // namespace cpuwarden
