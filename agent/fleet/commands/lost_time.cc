#include "agent/fleet/commands/lost_time.h"

#include <algorithm>
#include <set>
#include <span>

#include "agent/base/date.h"
#include "agent/base/text.h"
#include "agent/client/terminal/sizing_text.h"
#include "agent/client/terminal/waits_text.h"
#include "agent/fleet/commands/output.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostVictimRows = 15;

bool has_records(const auto& found) { return !found.pods.empty(); }
bool has_records(const FoundSizing& found) { return !found.containers.empty(); }

// What the nodes' answers have in common: what they cover, and what they lack.
class LostTimeSurvey {
 public:
  explicit LostTimeSurvey(const std::vector<SurveyAnswer>& answers) : answers_(answers) {}

  template <typename Found>
  Found decode(const SurveyAnswer& answer) {
    const auto& [target, document] = answer;
    Found found = document ? from_history<Found>(document->root()) : Found{};
    covers_ |= has_records(found) ? found.covers : TimeRange{};
    if (!found.unrecorded_because.empty()) {
      notes_.add(target.name, labelled("unrecorded", found.unrecorded_because));
      unrecorded_.text(target.name, found.unrecorded_because);
      has_gap_ = true;
    }
    if (!found.trouble.empty()) {
      notes_.add(target.name, labelled("history", found.trouble));
    }
    return found;
  }

  [[nodiscard]] bool is_whole() const { return !has_gap_ && count_unreachable(answers_) == 0; }

  [[nodiscard]] JsonObject json() const {
    return to_wire(covers_, survey_json(answers_).object("unrecorded_because", unrecorded_));
  }

  [[nodiscard]] int print(const JsonObject& json, const Lines& body, OutputFormat format) const {
    Lines text;
    if (!covers_.empty()) {
      text = {
          Line(fmt::format("From {} to {}", local_time(covers_.since), local_time(covers_.until)),
               Style::kBold),
          Line()};
    }
    for (const Lines& part : {body, notes_.lines(), unreachable_lines(answers_)}) {
      append(part, text);
    }
    return print_output({json.str(), text, is_whole() ? kFleetOk : kFleetUnknown}, format);
  }

 private:
  const std::vector<SurveyAnswer>& answers_;
  TimeRange covers_;
  NodeNotes notes_;
  JsonObject unrecorded_;
  bool has_gap_ = false;
};

struct Victim {
  std::string node;
  Verdict verdict;
};

void describe(Wire& wire, Victim& one) { describe(wire.field("node", one.node), one.verdict); }

Result<std::vector<SurveyAnswer>> ask_about_the_past(FleetSession& session,
                                                     std::string_view route) {
  const auto path = search_path(route, session.options().question);
  return path ? session.ask_nodes(*path, "pods") : propagate(path);
}

Lines victim_lines(std::span<const Victim> harmed) {
  TextRows rows = {{"NODE", "POD", "LOST", "AT WORST", "AT", "TO"}};
  for (const auto& [node, verdict] : harmed.first(std::min(harmed.size(), kMostVictimRows))) {
    const std::optional<Stall>& worst = verdict.worst;
    rows.push_back({node, verdict.pod.str(), format_duration(verdict.lost),
                    worst ? format_duration(worst->length) + (verdict.budget ? "!" : "") : "-",
                    worst ? local_time(worst->time, 3) : "-", verdict.culprit});
  }
  Lines lines = table_of(rows);
  if (harmed.size() > kMostVictimRows) {
    lines.emplace_back(
        fmt::format("and {}; use -o json", counted(harmed.size() - kMostVictimRows, "more pod")),
        Style::kDim);
  }
  if (harmed.front().verdict.budget) {
    lines.emplace_back("! is over the pod's budget.", Style::kDim);
  }
  return lines;
}

Lines culprit_lines(std::span<const Victim> harmed) {
  struct Caused {
    std::string culprit;
    Duration time{};
    std::size_t pods = 0;
    std::set<std::string_view> nodes;
  };
  std::map<std::string_view, Caused> by_name;
  for (const auto& [node, verdict] : harmed) {
    Caused& caused = by_name.try_emplace(verdict.culprit, Caused{verdict.culprit}).first->second;
    caused.time = std::min(caused.time + verdict.lost, kLongestTotal);
    ++caused.pods;
    caused.nodes.insert(node);
  }
  std::multimap<Duration, const Caused*, std::greater<>> ranked;
  for (const auto& [name, caused] : by_name) {
    ranked.emplace(caused.time, &caused);
  }
  TextRows rows = {{"CULPRIT", "CAUSED", "VICTIMS", "NODES"}};
  for (const auto& [time, caused] : ranked) {
    if (rows.size() <= kMostVictimRows) {
      rows.push_back({caused->culprit, format_duration(time), std::to_string(caused->pods),
                      std::to_string(caused->nodes.size())});
    }
  }
  return table_of(rows);
}

}  // namespace

Result<int> survey_waits(FleetSession& session) {
  const auto answers = ask_about_the_past(session, "waits");
  if (!answers) {
    return propagate(answers);
  }
  LostTimeSurvey survey(*answers);
  std::vector<PodWaits> pods;
  for (const SurveyAnswer& answer : *answers) {
    for (PodWaits& pod : survey.decode<FoundWaits>(answer).pods) {
      pod.node = answer.target.name;
      pods.push_back(std::move(pod));
    }
  }
  std::ranges::stable_sort(pods, std::greater{}, &PodWaits::waited);
  JsonObject json = survey.json();
  Wire(json).field("pods", pods);
  return survey.print(json,
                      survey.is_whole() || !pods.empty() ? worst_waits_lines(pods, text_width())
                                                         : Lines{Line("No waits were to be had.")},
                      session.options().format);
}

Result<int> survey_sizing(FleetSession& session) {
  const FleetOptions& options = session.options();
  Question question = options.question;
  question.pod = session.pod_namespace() + "/";
  const auto path = search_path("sizing", question);
  const auto answers =
      path ? session.ask_nodes(*path, "containers", options.selection.agent_namespace)
           : propagate(path);
  if (!answers) {
    return propagate(answers);
  }
  LostTimeSurvey survey(*answers);
  std::vector<ContainerSizing> containers;
  for (const SurveyAnswer& answer : *answers) {
    std::ranges::move(survey.decode<FoundSizing>(answer).containers,
                      std::back_inserter(containers));
  }
  std::vector<ContainerSizing> workloads = by_workload(std::move(containers));
  const bool has_all_replicas = survey.is_whole() && options.selection.nodes.empty() &&
                                options.selection.label_selector.empty();
  for (ContainerSizing& one : workloads) {
    advise(one, question.target.throttled_share, has_all_replicas);
  }
  std::ranges::stable_sort(workloads, std::greater{}, &ContainerUse::throttled);
  JsonObject json = survey.json();
  Wire(json).field("containers", workloads);
  return survey.print(json, ranked_sizing_lines(workloads, text_width()), options.format);
}

Result<int> survey_stalls(FleetSession& session) {
  const auto answers = ask_about_the_past(session, "stalls");
  if (!answers) {
    return propagate(answers);
  }
  LostTimeSurvey survey(*answers);
  std::vector<Victim> verdicts;
  for (const SurveyAnswer& answer : *answers) {
    for (Verdict& verdict : survey.decode<FoundStalls>(answer).verdicts()) {
      verdicts.push_back({answer.target.name, std::move(verdict)});
    }
  }
  std::ranges::stable_sort(verdicts, std::greater{}, [](const Victim& one) {
    return std::tuple(one.verdict.harms, one.verdict.budget.has_value(), one.verdict.lost);
  });
  const auto harmed = std::span<const Victim>(verdicts).first(
      std::ranges::count_if(verdicts, [](const Victim& one) { return one.verdict.harms; }));
  Lines text;
  if (!harmed.empty()) {
    text = victim_lines(harmed);
    text.emplace_back();
    append(culprit_lines(harmed), text);
    text.emplace_back();
  }
  text.emplace_back(verdicts.empty() ? "No exclusive CPU was recorded in this time."
                                     : fmt::format("Stalls did harm to {} of {}.", harmed.size(),
                                                   counted(verdicts.size(), "pinned pod")));
  JsonObject json = survey.json();
  Wire(json).field("verdicts", verdicts);
  return survey.print(json, text, session.options().format);
}

}  // namespace cpuwarden
