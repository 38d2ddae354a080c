#include "agent/doctor/report.h"

#include <algorithm>

#include "agent/base/layout.h"
#include "agent/base/text.h"
#include "agent/base/version.h"
#include "agent/io/json_writer.h"
#include "agent/wire/verdicts.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kLongestNameInLine = 24;

std::string render(const Prerequisite& prerequisite, std::size_t name_width) {
  const std::string lead =
      fmt::format("  {:<8}{:<{}}", name_of(prerequisite.state), prerequisite.name, name_width);
  std::string lead_alone = fmt::format("  {}\n", trim(lead));
  if (prerequisite.detail.empty()) {
    return lead_alone;
  }
  const std::string indent = fmt::format("  {:<8}{:<{}}", "", "", name_width);
  return (prerequisite.name.size() < name_width
              ? paragraph(lead, prerequisite.detail)
              : lead_alone + paragraph(indent, prerequisite.detail)) +
         (prerequisite.remedy.empty() ? "" : paragraph(indent + "next: ", prerequisite.remedy));
}

std::string verdict(const std::vector<PrerequisiteGroup>& groups) {
  const auto failed = count_prerequisites(groups, Prerequisite::State::kFailed);
  const auto limited = count_prerequisites(groups, Prerequisite::State::kLimited);
  if (failed > 0) {
    return fmt::format("{} failed, {} limited: the agent can't do all that it is asked to.", failed,
                       limited);
  }
  return limited > 0 ? fmt::format("{} limited: the agent can run, and will see less.", limited)
                     : "The agent has all that it needs.";
}

}  // namespace

std::ptrdiff_t count_prerequisites(const std::vector<PrerequisiteGroup>& groups,
                                   Prerequisite::State state) {
  std::ptrdiff_t count = 0;
  for (const PrerequisiteGroup& group : groups) {
    count += std::ranges::count(group.prerequisites, state, &Prerequisite::state);
  }
  return count;
}

std::string doctor_text(const std::string& node, const std::vector<PrerequisiteGroup>& groups) {
  std::string text =
      fmt::format("cpuwarden {} on {}\n", version(), printable(node.empty() ? "this node" : node));
  for (const PrerequisiteGroup& group : groups) {
    text += fmt::format("\n{}\n", group.name);
    std::size_t name_width = 16;
    for (const Prerequisite& prerequisite : group.prerequisites) {
      if (prerequisite.name.size() <= kLongestNameInLine) {
        name_width = std::max(name_width, prerequisite.name.size() + 1);
      }
    }
    for (const Prerequisite& prerequisite : group.prerequisites) {
      text += render(prerequisite, name_width);
    }
  }
  return fmt::format("{}\n{}\n", text, verdict(groups));
}

std::string doctor_json(const std::string& node, const std::vector<PrerequisiteGroup>& groups) {
  DoctorAnswer answer{.version = std::string(version()),
                      .node = node,
                      .is_ok = count_prerequisites(groups, Prerequisite::State::kFailed) == 0};
  for (const PrerequisiteGroup& group : groups) {
    for (const Prerequisite& one : group.prerequisites) {
      answer.needs.push_back({std::string(group.name), one.name, std::string(name_of(one.state)),
                              one.detail, one.remedy});
    }
  }
  return to_wire(answer, JsonObject().number("schema", 1)).str() + '\n';
}

}  // namespace cpuwarden
