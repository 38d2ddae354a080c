#include "agent/fleet/commands/lost_time.h"

#include <algorithm>

#include "agent/client/terminal/waits_text.h"
#include "agent/fleet/commands/output.h"
#include "agent/history/search.h"

namespace cpuwarden {

Result<int> survey_waits(FleetSession& session) {
  const auto path = search_path("waits", session.options().question);
  const auto answers = path ? session.ask_nodes(*path, "pods") : propagate(path);
  if (!answers) {
    return propagate(answers);
  }
  std::vector<PodWaits> pods;
  NodeNotes notes;
  JsonObject unrecorded;
  bool is_whole = count_unreachable(*answers) == 0;
  for (const auto& [target, document] : *answers) {
    FoundWaits found = document ? from_history<FoundWaits>(document->root()) : FoundWaits{};
    for (PodWaits& pod : found.pods) {
      pod.node = target.name;
      pods.push_back(std::move(pod));
    }
    if (!found.unrecorded_because.empty()) {
      notes.add(target.name, labelled("unrecorded", found.unrecorded_because));
      unrecorded.text(target.name, found.unrecorded_because);
      is_whole = false;
    }
  }
  std::ranges::stable_sort(pods, std::greater{}, &PodWaits::waited);
  JsonObject json = survey_json(*answers).object("unrecorded_because", unrecorded);
  Wire(json).field("pods", pods);
  Lines text = is_whole || !pods.empty() ? worst_waits_lines(pods, text_width())
                                         : Lines{Line("No waits were to be had.")};
  append(notes.lines(), text);
  append(unreachable_lines(*answers), text);
  return print_output({json.str(), text, is_whole ? kFleetOk : kFleetUnknown},
                      session.options().format);
}

}  // namespace cpuwarden
