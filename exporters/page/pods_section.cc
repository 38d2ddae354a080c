#include <algorithm>
#include <set>

#include "agent/base/text.h"
#include "agent/report/recent_loss.h"
#include "exporters/page/sections.h"

namespace cpuwarden {
namespace {

Html unrecorded_note(std::string_view what, const std::string& why) {
  return why.empty() ? Html()
                     : Html().add(R"(<p class="note">{} are not recorded: {}.</p>)", what, why);
}

}  // namespace

Html harmed_pods(std::vector<Verdict> verdicts, std::string_view more_parameters) {
  constexpr std::size_t kMostUnfoldedPods = 8;
  std::erase_if(verdicts, [](const Verdict& verdict) { return !verdict.harms; });
  std::ranges::stable_sort(verdicts, std::greater{}, [](const Verdict& verdict) {
    return std::tuple(verdict.budget.has_value(), !verdict.cpus.empty(), verdict.lost);
  });
  Html first;
  Html more;
  for (std::size_t count = 0; const Verdict& verdict : verdicts) {
    (++count <= kMostUnfoldedPods ? first : more)
        .add("<li>{} {}.", pod_link(verdict.pod, more_parameters), verdict.loss(page_time));
  }
  Html all;
  if (!first.empty()) {
    all.add(R"(<ul class="harmed">{}</ul>)", first);
  }
  if (!more.empty()) {
    all.add(R"(<details><summary>{} more</summary><ul class="harmed">{}</ul></details>)",
            verdicts.size() - kMostUnfoldedPods, more);
  }
  return all;
}

Html pods_section(const Timeline& timeline) {
  const Report& report = timeline.latest.report;
  const RecentLoss recent(timeline, kWaitWindow);
  std::vector<Verdict> verdicts;
  std::set<PodName> names;
  for (const PodReport& pod : report.audit->pods) {
    if (!pod.containers.empty() && names.insert(pod.name).second) {
      verdicts.push_back(recent.judge(pod));
    }
  }
  Html links;
  for (const PodName& name : names) {
    links.add("<li>{}", pod_link(name));
  }
  const std::size_t measured =
      std::ranges::count_if(verdicts, [](const Verdict& one) { return !one.range.empty(); });
  Html harmed = harmed_pods(std::move(verdicts));
  if (harmed.empty() && measured > 0) {
    harmed.add("<p>Of {} measured, none has lost enough to be harmed.</p>",
               counted(measured, "pod"));
  }
  return Html().add(
      R"(<section id="pods"><h2>Lost time in the last minute</h2>{}{}{}<details><summary>All {}</summary>)"
      R"(<ul class="names">{}</ul></details><p><a href="pod">The last hour, with the pods that have gone</a></p></section>)",
      harmed, unrecorded_note("Stalls", report.observation->stalls.stalls_unrecorded_because),
      unrecorded_note("Waits", report.observation->waits.waits_unrecorded_because),
      counted(names.size(), "pod"), links);
}

}  // namespace cpuwarden
