#include "agent/correct/corrector_table.h"

#include <algorithm>

#include "agent/correct/addresses.h"
#include "agent/correct/cpu_quota.h"
#include "agent/correct/cpu_weight.h"
#include "agent/correct/cpusets.h"
#include "agent/correct/epp.h"
#include "agent/correct/power_workloads.h"
#include "agent/correct/tuning.h"

namespace cpuwarden {

const std::vector<Corrector>& corrector_table() {
  static const std::vector<Corrector> kCorrectors = {
      epp_corrector(),        power_workload_corrector(), cpuset_corrector(), cpu_quota_corrector(),
      cpu_weight_corrector(), address_corrector(),        tuning_corrector()};
  return kCorrectors;
}

std::vector<std::string_view> corrector_names() {
  std::vector<std::string_view> names;
  for (const Corrector& corrector : corrector_table()) {
    if (corrector.comes_with.empty()) {
      names.push_back(corrector.name);
    }
  }
  return names;
}

const Corrector* corrector_named(std::string_view name) {
  const auto found = std::ranges::find(corrector_table(), name, &Corrector::name);
  return found != corrector_table().end() ? &*found : nullptr;
}

const Corrector* corrector_for(const Finding& finding) {
  const auto found = std::ranges::find_if(
      corrector_table(), [&](const Corrector& corrector) { return corrector.repairs(finding); });
  return found != corrector_table().end() ? &*found : nullptr;
}

}  // namespace cpuwarden
