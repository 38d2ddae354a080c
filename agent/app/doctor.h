// What `doctor` looks at. Nothing here writes.
#pragma once

#include "agent/app/options.h"
#include "agent/kernel/bpf_support.h"
#include "agent/kernel/cgroup_layout.h"
#include "agent/model/need.h"

namespace cpuwarden {

class Api;
struct Snapshot;

Needs examine_mounts(const Options& options, const CgroupLayout& layout);
Needs examine_sources(const Snapshot& snapshot);
Needs examine_settings(const Snapshot& snapshot);
Needs examine_bpf(const Options& options, const BpfEnvironment& environment,
                  const CgroupLayout& layout);
Needs examine_corrections(const Options& options, const Snapshot& snapshot);
// `api` is null without API access.
Needs examine_api(const Options& options, Api* api, const std::string& node);

}  // namespace cpuwarden
