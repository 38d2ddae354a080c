#include <algorithm>
#include <set>
#include <span>

#include "agent/base/text.h"
#include "exporters/page/sections.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostRows = 10;
constexpr std::size_t kMostEvents = 30;

Html flight_details(const Stall& stall) {
  Html lines;
  if (stall.tid) {
    lines.add("<p>Thread {} {} on CPU {}.</p>", stall.thread, *stall.tid, stall.cpu);
  }
  if (stall.pid) {
    lines.add("<p>The culprit was process {}.</p>", *stall.pid);
  }
  if (stall.parts.size() > 1) {
    Html parts;
    for (const StallPart& part : stall.parts) {
      parts.add("<li>{} {}", format_duration(part.length), part.culprit.str());
    }
    lines.add("<ol>{}</ol>", parts);
  }
  if (!stall.stack.empty()) {
    lines.add("<p><code>{}</code></p>", join(stall.stack, " < "));
  }
  return lines;
}

Html longest_table(std::string_view subject, std::vector<Stall> stalls) {
  std::ranges::stable_sort(stalls, std::greater{}, &Stall::length);
  Html rows;
  for (const Stall& stall : std::span(stalls).first(std::min(stalls.size(), kMostRows))) {
    const std::string culprit = stall.culprit.str() + (stall.is_ongoing ? "; it goes on" : "");
    const Html details = flight_details(stall);
    rows.add(R"(<tr><td class="time">{}<td class="length">{}<td>{})", page_time(stall.time, 3),
             format_duration(stall.length),
             details.empty()
                 ? Html().add("{}", culprit)
                 : Html().add("<details><summary>{}</summary>{}</details>", culprit, details));
  }
  return rows.empty()
             ? rows
             : Html().add(
                   R"(<h3>The longest {0}</h3><table id="longest-{0}"><tr><th>Start<th>Length<th>Culprit{1}</table>)",
                   subject, rows);
}

Html totals_table(const std::vector<std::pair<Duration, std::string>>& totals) {
  Html rows;
  for (const auto& [time, culprit] : std::span(totals).first(std::min(totals.size(), kMostRows))) {
    rows.add(R"(<tr><td class="length">{}<td>{})", format_duration(time), culprit);
  }
  return rows.empty() ? rows
                      : Html().add("<h3>In all</h3><table><tr><th>Lost<th>To{}</table>", rows);
}

Html loss_section(std::string_view id, const Html& heading, const Html& chart, const Html& longest,
                  const Html& totals) {
  return Html().add(R"(<section id="{}">{}{}<div class="pair"><div>{}</div>{}</div></section>)", id,
                    heading, chart, totals,
                    longest.empty() ? longest : Html().add("<div>{}</div>", longest));
}

Html stalls_section(const PodStory& story) {
  if (story.stalls.pods.empty() && story.stalls.stalls.empty()) {
    return {};
  }
  const PodStalls sum = story.stalls.pods.empty() ? PodStalls{} : story.stalls.pods.front();
  std::vector<std::pair<Duration, std::string>> totals = {{sum.stolen, "the hypervisor"}};
  for (const CulpritTime& time : sum.culprits) {
    totals.emplace_back(time.total, time.culprit.str());
  }
  std::erase_if(totals, [](const auto& total) { return total.first == 0s; });
  std::ranges::sort(totals, std::greater{});
  return loss_section(
      "stalls", Html().add("<h2>Stalls{}</h2>", sum.cpus.empty() ? "" : " on " + sum.cpus.phrase()),
      loss_chart(story.pod, story.range, story.stalled),
      longest_table("stalls", story.stalls.stalls), totals_table(totals));
}

Html waits_section(const PodStory& story) {
  if (story.waits.pods.empty()) {
    return {};
  }
  const PodWaits& sum = story.waits.pods.front();
  std::vector<std::pair<Duration, std::string>> totals;
  for (const Blame& part : sum.parts()) {
    if (part.time >= sum.waited() / 200) {
      totals.emplace_back(part.time, part.str());
    }
  }
  return loss_section("waits",
                      Html().add("<h2>Waits <small>It ran for {} and waited for {}.</small></h2>",
                                 format_duration(sum.ran), format_duration(sum.waited())),
                      loss_chart(story.pod, story.range, story.waited),
                      longest_table("waits", story.waits.longest), totals_table(totals));
}

Html events_section(const PodStory& story) {
  Html rows;
  for (const OpenFinding& finding : story.events.open_findings) {
    if (story.pod.name.empty() || finding.pod == story.pod) {
      rows.add(R"(<tr><td class="time">since {}<td><b>{} {}</b>: {})", page_time(finding.since),
               name_of(finding.severity), finding.kind, finding.message);
    }
  }
  const std::span events = story.events.events;
  for (const HistoryEvent& event : events.last(std::min(events.size(), kMostEvents))) {
    rows.add(R"(<tr><td class="time">{}<td>{}{})", page_time(event.time),
             event.type.starts_with("finding_") ? event.type.substr(event.type.find('_') + 1) + ": "
                                                : "",
             event.message);
  }
  return rows.empty()
             ? rows
             : Html().add(
                   R"(<section id="events"><h2>What else happened</h2><table>{}</table></section>)",
                   rows);
}

Html verdict_card(const PodStory& story) {
  const Verdict verdict = judge(story.pod, story.stalls, story.waits);
  if (verdict.range.empty()) {
    return Html().add(
        R"(<p id="verdict" class="card">Nothing was recorded of this pod in this time. Try a longer range.</p>)");
  }
  return Html().add(
      R"(<div id="verdict" class="card {}"><p><b>{}</b> {}</p><p class="note">Recorded from {} to {}.</p>{}</div>)",
      verdict.harms ? "warning" : "healthy",
      verdict.harms ? "Likeliest cause:" : "Nothing did it harm.", verdict.sentence(page_time),
      page_time(verdict.range.since), page_time(verdict.range.until),
      remedy_paragraphs(verdict.remedy.spelled_for(story.reader, story.stalls.node)));
}

Html all_pods(const PodStory& story) {
  std::set<PodName> names;
  std::ranges::transform(story.stalls.pods, std::inserter(names, names.end()), &PodStalls::pod);
  std::ranges::transform(story.stalls.stalls, std::inserter(names, names.end()), &Stall::pod);
  std::ranges::transform(story.waits.pods, std::inserter(names, names.end()), &PodWaits::pod);
  const std::string range = range_parameters({story.range.since, story.range.until + 1s});
  std::vector<Verdict> verdicts;
  Html links;
  for (const PodName& name : names) {
    verdicts.push_back(judge(name, story.stalls, story.waits));
    links.add("<li>{}", pod_link(name, range));
  }
  const Html harmed = harmed_pods(std::move(verdicts), range);
  return Html().add(
      R"(<section id="pods"><h2>Lost time</h2>{}<h2>{} recorded</h2><ul class="names">{}</ul></section>)",
      harmed.empty() ? Html().add("<p>No pod that was recorded lost enough to be harmed.</p>")
                     : harmed,
      counted(names.size(), "pod"), links);
}

Html navigation(const PodStory& story) {
  Html links;
  for (const auto& [since, label] :
       {std::pair{"10m", "10 minutes"}, {"1h", "hour"}, {"24h", "day"}, {"168h", "week"}}) {
    links.add(R"( <a href="{}&amp;since={}">{}</a>)", pod_address(story.pod), since, label);
  }
  return Html().add(
      R"(<nav><a href=".">{}</a> <span>The last{}</span> <span><a id="trace" download="trace.json" href="{}{}">Trace</a>, for Perfetto</span></nav>)",
      story.stalls.node.empty() ? "This node" : story.stalls.node, links,
      pod_address(story.pod, "api/v1/trace"),
      range_parameters({story.range.since, story.range.until + 1s}));
}

}  // namespace

std::string render_pod_page(const PodStory& story) {
  const bool is_of_all = story.pod.name.empty();
  Html body;
  body.add("<header><h1>{}</h1><p>From {} to {}. Times are UTC.</p></header>{}<main>",
           is_of_all ? Html().add("All pods") : pod_name(story.pod), page_time(story.range.since),
           page_time(story.range.until), navigation(story));
  body.add("{}", is_of_all ? all_pods(story)
                           : Html().add("{}{}{}", verdict_card(story), stalls_section(story),
                                        waits_section(story)));
  body.add("{}", events_section(story));
  for (const auto& [lead, why] :
       {std::pair{"Stalls are not being recorded:", story.stalls.unrecorded_because},
        {"Waits are not being recorded:", story.waits.unrecorded_because},
        {"The history is in trouble:", story.stalls.trouble},
        {"The history begins only at", story.stalls.begins > story.range.since
                                           ? page_time(story.stalls.begins.value_or(WallTime{}))
                                           : ""}}) {
    if (!why.empty()) {
      body.add(R"(<p class="note">{} {}.</p>)", lead, why);
    }
  }
  return whole_page(is_of_all ? "All pods" : story.pod.str(), body.add("</main>"));
}

}  // namespace cpuwarden
