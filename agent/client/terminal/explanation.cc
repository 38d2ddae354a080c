#include "agent/client/terminal/explanation.h"

#include <algorithm>

#include "agent/base/date.h"
#include "agent/client/terminal/history_text.h"
#include "agent/io/json_writer.h"

namespace cpuwarden {
namespace {

constexpr int kExplanationSchema = 1;
constexpr std::size_t kMostDetails = 4;
constexpr std::size_t kRatingColumn = 14;
constexpr std::size_t kTextColumn = 23;

Lines aspect_lines(const Aspect& aspect, std::size_t width) {
  constexpr auto kByRating =
      std::to_array({Style::kGood, Style::kWarning, Style::kAlarm, Style::kDim, Style::kMagenta});
  Line lead(aspect.title, Style::kBold);
  lead.pad_to(kRatingColumn)
      .add(aspect.rating == Rating::kHarm ? "HARM" : name_of(aspect.rating),
           kByRating.at(std::to_underlying(aspect.rating)))
      .pad_to(kTextColumn);
  Lines lines = wrap(lead, aspect.summary, width);

  std::vector<std::string> details = aspect.details;
  if (details.size() > kMostDetails) {
    details.resize(kMostDetails);
    details.back() =
        fmt::format("and {} more, in --output json", aspect.details.size() - kMostDetails + 1);
  }
  for (const std::string& detail : details) {
    append(wrap(Line().pad_to(kTextColumn).add("- "), detail, width), lines);
  }
  return lines;
}

template <typename Items, typename Encode>
std::string array_of(const Items& items, Encode encode) {
  std::vector<std::string> encoded(items.size());
  std::ranges::transform(items, encoded.begin(), encode);
  return json_array(encoded);
}

}  // namespace

Lines explanation_lines(const Explanation& explanation, std::size_t width, Reader reader) {
  const auto& [node, pod, diagnosis, measurements, range, events] = explanation;
  Lines lines = wrap({},
                     fmt::format("Pod {} on node {}{}", pod.str(), node,
                                 range ? fmt::format(", from {} to {}", local_time(range->since),
                                                     local_time(range->until))
                                       : ""),
                     width, Style::kBold);
  lines.emplace_back();
  for (const Aspect& aspect : diagnosis.aspects) {
    append(aspect_lines(aspect, width), lines);
  }
  lines.emplace_back();
  for (const FindingView& finding : diagnosis.findings) {
    append(finding_lines(finding, width), lines);
  }
  append(event_lines(events, width), lines);
  if (!diagnosis.findings.empty() || !events.empty()) {
    lines.emplace_back();
  }
  append(wrap({}, diagnosis.conclusion, width, Style::kBold), lines);
  append(remedy_lines(diagnosis.remedy.spelled_for(reader, node), width), lines);
  return lines;
}

std::string explanation_json(const Explanation& explanation) {
  const auto& [node, pod, diagnosis, measurements, range, events] = explanation;
  JsonObject aspects;
  for (const Aspect& aspect : diagnosis.aspects) {
    aspects.object(aspect.id, JsonObject()
                                  .text("verdict", name_of(aspect.rating))
                                  .text("summary", aspect.summary)
                                  .raw("details", array_of(aspect.details, json_string)));
  }
  const auto finding_json = [](const FindingView& finding) {
    return JsonObject()
        .text("kind", finding.kind_name)
        .text("severity", name_of(finding.severity))
        .flag("ignored", finding.ignored)
        .text("message", finding.message)
        .text("advice", finding.remedy.text())
        .object("remedy", to_wire(finding.remedy))
        .str();
  };
  JsonObject json;
  json.number("schema", kExplanationSchema)
      .text("node", node)
      .text("namespace", pod.ns)
      .text("pod", pod.name)
      .text("verdict", name_of(diagnosis.rating))
      .text_if_set("cause", diagnosis.cause)
      .text("conclusion", diagnosis.conclusion)
      .object("lost_time", to_wire(diagnosis.lost_time))
      .object("aspects", aspects)
      .raw("findings", array_of(diagnosis.findings, finding_json))
      .raw("measurements", measurements);
  Wire wire(json);
  Remedy remedy = diagnosis.remedy;
  describe_with_parts(wire, remedy);
  if (range) {
    json.text("since", rfc3339(range->since))
        .text("until", rfc3339(range->until))
        .objects<HistoryEvent>("events", events,
                               [](const HistoryEvent& event) { return to_wire(event); });
  }
  return ascii(json.str()) + '\n';
}

}  // namespace cpuwarden
