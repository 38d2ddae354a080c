#include "agent/node/state/writes.h"

#include "agent/base/lookup.h"

namespace cpuwarden {
namespace {

std::string later_of(const Write& first, const Write& second) {
  return first.at >= second.at ? first.writer : second.writer;
}

}  // namespace

std::string Writes::to_container(const std::string& pod_uid, const std::string& id,
                                 Setting setting) const {
  return later_of(value_in(cgroups, std::pair{id, setting}),
                  value_in(cgroups, std::pair{pod_uid, setting}));
}

std::string Writes::to_epp(int cpu) const {
  return later_of(value_in(cpus, std::pair{cpu, Setting::kEpp}),
                  value_in(cpus, std::pair{cpu, Setting::kGovernor}));
}

}  // namespace cpuwarden
