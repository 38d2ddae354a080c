#include "agent/client/terminal/isolation_text.h"

#include <algorithm>

#include "agent/wire/verdicts.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kStateColumn = 22;
constexpr std::size_t kSettingTextColumn = 31;

bool is_warning(const SettingView& setting) {
  return setting.severity == name_of(Severity::kWarning);
}

Lines setting_lines(const SettingView& setting, const Remedy& remedy, std::size_t width) {
  const std::string& state = setting.state;
  const std::string age =
      setting.age ? fmt::format("Read {} ago.", format_duration(*setting.age)) : "";
  Line lead(setting.resource, Style::kBold);
  lead.pad_to(kStateColumn);
  if (state != "gap") {
    lead.add(state, state == "ok" ? Style::kGood : Style::kMagenta);
    const std::string& note = state == "ok" ? age : setting.message;
    return note.empty() ? Lines{lead}
                        : wrap(lead.pad_to(kSettingTextColumn), note, width, Style::kDim);
  }
  lead.add(is_warning(setting) ? "WARNING" : "advice",
           is_warning(setting) ? Style::kWarning : Style::kPlain)
      .pad_to(kSettingTextColumn);
  Lines lines =
      wrap(lead, fmt::format("{}: {}. {}", setting.cpus.phrase(), setting.message, age), width);
  append(remedy_lines(remedy, width, "  "), lines);
  return lines;
}

}  // namespace

Lines isolation_lines(Json report, std::size_t width, Reader reader) {
  const auto answer = from_wire<IsolationAnswer>(report);
  const std::string exclusive = answer.exclusive.str();
  Lines lines =
      wrap({},
           fmt::format("Node {}: {}", answer.node,
                       exclusive.empty() ? "no CPU is known to be pinned"
                                         : fmt::format("pinned CPUs {}; housekeeping CPUs {}",
                                                       exclusive, answer.housekeeping.str())),
           width, Style::kBold);
  lines.emplace_back();
  if (!answer.error.empty()) {
    append(wrap({}, answer.error, width, Style::kAlarm), lines);
    return lines;
  }
  for (const SettingView& setting : answer.settings) {
    append(setting_lines(setting, setting.remedy.spelled_for(reader, answer.node), width), lines);
  }
  return lines;
}

int isolation_exit_status(Json report) {
  const auto answer = from_wire<IsolationAnswer>(report);
  if (std::ranges::any_of(answer.settings, is_warning)) {
    return 1;
  }
  const auto was_read = [](const SettingView& setting) { return setting.error.empty(); };
  return answer.error.empty() && std::ranges::all_of(answer.settings, was_read) ? 0 : 2;
}

}  // namespace cpuwarden
