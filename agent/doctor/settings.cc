#include "agent/base/lookup.h"
#include "agent/doctor/doctor.h"
#include "agent/node/state/snapshot.h"

namespace cpuwarden {
namespace {

std::string with_origin(const Known<std::string>& setting) {
  if (!setting.is_known()) {
    return "unknown";
  }
  return fmt::format("{} ({})", setting.is("") ? "unset" : setting.value(), setting.note());
}

Prerequisite examine_setting(const std::string& name, const Known<std::string>& running,
                             const Known<std::string>& next) {
  Prerequisite prerequisite{name, Prerequisite::State::kOk, with_origin(running)};
  if (next.is_known() != running.is_known() || !next.may_be(running.value_or(""))) {
    prerequisite.detail += "; at the next start " + with_origin(next);
  }
  if (!running.is_known() || !next.is_known()) {
    prerequisite.state = Prerequisite::State::kLimited;
    prerequisite.remedy = (running.is_known() ? next : running).note() + ".";
  }
  return prerequisite;
}

}  // namespace

Prerequisites examine_settings(const Snapshot& snapshot) {
  Prerequisites prerequisites;
  for (const auto& [name, running] : snapshot.kubelet_config.settings) {
    prerequisites.push_back(
        examine_setting(name, running, value_in(snapshot.next_kubelet_config.settings, name)));
  }
  const Known<CpuSet>& reserved = snapshot.ownership.reserved;
  const auto listed = reserved.is_known()
                          ? Known<std::string>(reserved.value().str(), reserved.note())
                          : Known<std::string>::unknown(reserved.note());
  prerequisites.push_back(examine_setting("reserved_cpus", listed, listed));
  return prerequisites;
}

}  // namespace cpuwarden
