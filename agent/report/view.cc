#include "agent/report/view.h"

namespace cpuwarden {

double CpuView::share(UsedBy by) const { return load ? load->at(std::to_underlying(by)) : 0; }

std::optional<double> CpuView::busy() const {
  constexpr double kMostUnknown = 0.1;
  if (!load || share(UsedBy::kUnknown) > kMostUnknown) {
    return std::nullopt;
  }
  return 1 - share(UsedBy::kIdle);
}

double CpuView::taken() const {
  return share(UsedBy::kPod) + share(UsedBy::kHost) + share(UsedBy::kKernel);
}

bool CpuView::has_wrong_epp() const {
  return !epp.empty() && !wanted_epp.empty() && epp != wanted_epp;
}

CpuSet MachineView::online() const {
  CpuSet all;
  for (const auto& [id, cpu] : cpus) {
    all.add(id);
  }
  return all;
}

CpuSet MachineView::intruded() const {
  CpuSet found;
  std::map<int, double> taken;
  for (const Intruder& one : intruders) {
    taken[one.cpu] += to_seconds(one.total) / to_seconds(kIntrusionWindow);
    if (one.longest >= intrusion_limits.stay || taken[one.cpu] > intrusion_limits.share) {
      found.add(one.cpu);
    }
  }
  return found;
}

std::string MachineView::trouble_with(Source source) const {
  if (sources.ok(source)) {
    return {};
  }
  const std::string& detail = sources[source].detail;
  return fmt::format("{} is {}{}{}", name_of(source),
                     sources.failed(source) ? "in error" : "absent", detail.empty() ? "" : ": ",
                     detail);
}

std::string identity_of(const Intruder& intruder) {
  std::string origin = intruder.origin;
  if (intruder.by == UsedBy::kPod) {
    origin = "pod " + origin;
  } else if (origin.empty()) {
    origin = name_of(intruder.by);
  }
  return fmt::format("{} ({})", intruder.process, origin);
}

}  // namespace cpuwarden
