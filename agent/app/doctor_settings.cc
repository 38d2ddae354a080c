#include "agent/app/doctor.h"
#include "agent/model/lookup.h"
#include "agent/model/snapshot.h"

namespace cpuwarden {
namespace {

std::string with_origin(const Known<std::string>& setting) {
  if (!setting.is_known()) {
    return "unknown";
  }
  return fmt::format("{} ({})", setting.is("") ? "unset" : setting.value(), setting.note());
}

Need examine_setting(const std::string& name, const Known<std::string>& running,
                     const Known<std::string>& next) {
  Need need{name, Need::State::kOk, with_origin(running)};
  if (next.is_known() != running.is_known() || !next.may_be(running.value_or(""))) {
    need.detail += "; at the next start " + with_origin(next);
  }
  if (!running.is_known() || !next.is_known()) {
    need.state = Need::State::kLimited;
    need.remedy = (running.is_known() ? next : running).note() + ".";
  }
  return need;
}

}  // namespace

Needs examine_settings(const Snapshot& snapshot) {
  Needs needs;
  for (const auto& [name, running] : snapshot.kubelet_config.settings) {
    needs.push_back(
        examine_setting(name, running, value_in(snapshot.next_kubelet_config.settings, name)));
  }
  const Known<CpuSet>& reserved = snapshot.ownership.reserved;
  const auto listed = reserved.is_known()
                          ? Known<std::string>(reserved.value().str(), reserved.note())
                          : Known<std::string>::unknown(reserved.note());
  needs.push_back(examine_setting("reserved_cpus", listed, listed));
  return needs;
}

}  // namespace cpuwarden
