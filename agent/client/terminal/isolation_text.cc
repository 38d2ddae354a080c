#include "agent/client/terminal/isolation_text.h"

#include <algorithm>

namespace cpuwarden {
namespace {

constexpr std::size_t kStateColumn = 22;
constexpr std::size_t kSettingTextColumn = 31;

bool is_warning(Json setting) { return setting["severity"].text() == name_of(Severity::kWarning); }

Lines setting_lines(Json setting, std::size_t width) {
  const std::string state = setting["state"].text();
  Line lead(setting["resource"].text(), Style::kBold);
  lead.pad_to(kStateColumn);
  if (state != "gap") {
    lead.add(state, state == "ok" ? Style::kGood : Style::kMagenta);
    return state == "ok" ? Lines{lead}
                         : wrap(lead.pad_to(kSettingTextColumn), setting["message"].text(), width,
                                Style::kDim);
  }
  lead.add(is_warning(setting) ? "WARNING" : "advice",
           is_warning(setting) ? Style::kWarning : Style::kPlain)
      .pad_to(kSettingTextColumn);
  const CpuSet cpus = CpuSet::parse(setting["cpus"].text()).value_or(CpuSet{});
  Lines lines = wrap(
      lead,
      fmt::format("{}: {}. {}", cpus.phrase(), setting["message"].text(), setting["advice"].text()),
      width);
  // These are not wrapped, so that they can be pasted.
  for (const auto& [label, key] :
       {std::pair{"  run:  ", "command"}, {"  boot: ", "boot_parameter"}}) {
    if (setting[key]) {
      lines.push_back(Line(label, Style::kDim).add(setting[key].text()));
    }
  }
  return lines;
}

}  // namespace

Lines isolation_lines(Json report, std::size_t width) {
  const std::string exclusive = report["exclusive_cpus"].text();
  Lines lines = wrap(
      {},
      fmt::format("Node {}: {}", report["node"].text(),
                  exclusive.empty() ? "no CPU is known to be pinned"
                                    : fmt::format("pinned CPUs {}; housekeeping CPUs {}", exclusive,
                                                  report["housekeeping_cpus"].text())),
      width, Style::kBold);
  lines.emplace_back();
  if (report["error"]) {
    append(wrap({}, report["error"].text(), width, Style::kAlarm), lines);
    return lines;
  }
  for (const Json setting : report["settings"].items()) {
    append(setting_lines(setting, width), lines);
  }
  return lines;
}

int isolation_exit_status(Json report) {
  if (std::ranges::any_of(report["settings"].items(), is_warning)) {
    return 1;
  }
  return report["error"] ? 2 : 0;
}

}  // namespace cpuwarden
