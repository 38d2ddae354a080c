#include "exporters/doctor_report.h"

#include <algorithm>

#include "agent/io/json_writer.h"
#include "agent/model/text.h"
#include "agent/model/version.h"
#include "exporters/terminal.h"

namespace cpuwarden {
namespace {

std::string render(const Need& need, std::size_t name_width) {
  const std::string lead = fmt::format("  {:<8}{:<{}}", name_of(need.state), need.name, name_width);
  if (need.detail.empty()) {
    return fmt::format("  {}\n", trim(lead));
  }
  return paragraph(lead, need.detail) +
         (need.remedy.empty() ? ""
                              : paragraph(std::string(lead.size(), ' ') + "next: ", need.remedy));
}

std::string verdict(const std::vector<NeedGroup>& groups) {
  const auto failed = count_needs(groups, Need::State::kFailed);
  const auto limited = count_needs(groups, Need::State::kLimited);
  if (failed > 0) {
    return fmt::format("{} failed, {} limited: the agent can't do all that it is asked to.", failed,
                       limited);
  }
  return limited > 0 ? fmt::format("{} limited: the agent can run, and will see less.", limited)
                     : "The agent has all that it needs.";
}

}  // namespace

std::ptrdiff_t count_needs(const std::vector<NeedGroup>& groups, Need::State state) {
  std::ptrdiff_t count = 0;
  for (const NeedGroup& group : groups) {
    count += std::ranges::count(group.needs, state, &Need::state);
  }
  return count;
}

std::string doctor_text(const std::string& node, const std::vector<NeedGroup>& groups) {
  std::string text =
      fmt::format("cpuwarden {} on {}\n", version(), printable(node.empty() ? "this node" : node));
  for (const NeedGroup& group : groups) {
    text += fmt::format("\n{}\n", group.name);
    std::size_t name_width = 16;
    for (const Need& need : group.needs) {
      name_width = std::max(name_width, need.name.size() + 1);
    }
    for (const Need& need : group.needs) {
      text += render(need, name_width);
    }
  }
  return fmt::format("{}\n{}\n", text, verdict(groups));
}

std::string doctor_json(const std::string& node, const std::vector<NeedGroup>& groups) {
  std::vector<std::string> items;
  for (const NeedGroup& group : groups) {
    for (const Need& need : group.needs) {
      items.push_back(JsonObject()
                          .text("group", group.name)
                          .text("name", need.name)
                          .text("state", name_of(need.state))
                          .text("detail", need.detail)
                          .text_if_set("remedy", need.remedy)
                          .str());
    }
  }
  return JsonObject()
             .number("schema", 1)
             .text("version", version())
             .text("node", node)
             .flag("ok", count_needs(groups, Need::State::kFailed) == 0)
             .raw("needs", json_array(items))
             .str() +
         '\n';
}

}  // namespace cpuwarden
