#include "agent/client/questions.h"

#include <algorithm>

#include "agent/base/date.h"
#include "agent/base/text.h"
#include "agent/client/diagnosis/near_names.h"
#include "agent/client/terminal/explanation.h"
#include "agent/client/terminal/history_text.h"
#include "agent/client/terminal/isolation_text.h"
#include "agent/client/terminal/sizing_text.h"
#include "agent/client/terminal/tty.h"
#include "agent/client/terminal/waits_text.h"
#include "agent/history/search.h"
#include "agent/io/clock.h"
#include "agent/kube/api.h"
#include "agent/kube/url.h"

namespace cpuwarden {
namespace {

std::size_t page_width() {
  constexpr std::size_t kNarrowestPage = 50;
  constexpr std::size_t kWidestPage = 100;
  return std::clamp(screen_size().columns, kNarrowestPage, kWidestPage);
}

std::string json_output(Json answer) { return ascii(answer.dump()) + '\n'; }

// A pod whose name the agent does not know goes by its UID.
Result<PodName> choose_pod(const std::string& typed, const std::vector<PodName>& pods,
                           const MachineView& machine) {
  if (const auto found = std::ranges::find(pods, typed, &PodName::str); found != pods.end()) {
    return *found;
  }
  const auto near = near_names(typed, pods);
  const std::string guess = near.empty() ? "" : fmt::format(" Did you mean {}?", join(near, ", "));
  const auto parts = split(typed, '/');
  if (parts.size() != 2 || parts.front().empty() || parts.back().empty()) {
    return fail("{} is not NAMESPACE/POD, such as telco/upf-0.{}", excerpt(typed), guess);
  }
  std::string blindness = machine.trouble_with(Source::kCgroups);
  if (blindness.empty() && !machine.sources.ok(Source::kPods)) {
    blindness = machine.trouble_with(Source::kPodLogs);
  }
  return fail("there is no pod {} on node {}, which this agent watches.{} {}", excerpt(typed),
              machine.node, guess,
              blindness.empty()
                  ? "If it runs elsewhere, find its node with `kubectl get pod -o wide` and point "
                    "--agent at the agent there."
                  : fmt::format("The agent may have missed it, since {}.", blindness));
}

Result<PodName> find_pod(AgentApi& api, const std::string& typed) {
  const auto machine = api.machine();
  const auto pods = machine ? api.pod_names() : propagate(machine);
  return pods ? choose_pod(typed, *pods, *machine) : propagate(pods);
}

// A pod that has gone may still be in the history, so the route is asked first.
PodName name_as_typed(const std::string& typed) {
  const std::size_t slash = typed.find('/');
  return slash == std::string::npos ? PodName{.name = typed}
                                    : PodName{typed.substr(0, slash), typed.substr(slash + 1)};
}

Result<Document> search(AgentApi& api, std::string_view route, std::string_view list,
                        const Question& question) {
  const auto path = search_path(route, question);
  auto answer = path ? api.get(*path, list) : propagate(path);
  if (!answer && answer.error().code == kNotFound && !question.pod.empty()) {
    if (const auto advice = find_pod(api, question.pod); !advice) {
      return propagate(advice);
    }
  }
  return answer;
}

Result<std::string> ask_for_trace(AgentApi& api, const Question& question) {
  const auto answer = search(api, "trace", "traceEvents", question);
  return answer ? Result<std::string>(json_output(answer->root())) : propagate(answer);
}

Result<Explanation> explain_now(AgentApi& api, const std::string& typed) {
  const auto name = find_pod(api, typed);
  const auto answer = name ? api.pod(*name) : propagate(name);
  if (!answer) {
    return propagate(answer);
  }
  return Explanation{answer->machine.node, answer->pod.name, diagnose(answer->machine, answer->pod),
                     answer->measurements};
}

std::vector<std::string> losses_of(const FoundStalls& stalls, const FoundWaits& waits) {
  std::vector<std::string> details;
  if (!stalls.pods.empty()) {
    const PodStalls& totals = stalls.pods.front();
    if (totals.stolen > 0s) {
      details.push_back("the hypervisor stole " + format_duration(totals.stolen));
    }
    std::ranges::transform(totals.culprits, std::back_inserter(details), &CulpritTime::str);
  } else if (!waits.pods.empty()) {
    for (const Blame& part : waits.pods.front().parts()) {
      details.push_back(fmt::format("{}: {}", part.str(), format_duration(part.time)));
    }
  }
  return details;
}

std::vector<FindingView> findings_about(const PodName& pod, const FoundStalls& stalls,
                                        const FoundEvents& history) {
  std::vector<FindingView> findings;
  const CpuSet cpus = stalls.pods.empty() ? CpuSet{} : stalls.pods.front().cpus;
  for (const OpenFinding& open : history.open_findings) {
    if (open.pod == pod || open.cpus.intersects(cpus)) {
      findings.push_back({.id = open.id,
                          .kind = kind_named(open.kind),
                          .kind_name = open.kind,
                          .severity = open.severity,
                          .since = rfc3339(open.since),
                          .cpus = open.cpus,
                          .message = open.message,
                          .remedy = {.summary = open.advice}});
    }
  }
  return findings;
}

// A time stands for the minute of the clock in which it lies.
Result<Explanation> explain_past(AgentApi& api, const std::string& typed, WallTime at) {
  const WallTime since = std::chrono::floor<std::chrono::minutes>(at);
  const Question minute{.pod = typed, .since = since, .until = rfc3339(since + 1min)};
  const auto answer = search(api, "stalls", "stalls", minute);
  const auto events = answer ? search(api, "history", "events", minute) : answer;
  if (!events) {
    return propagate(events);
  }
  const auto stalls = from_history<FoundStalls>(answer->root());
  const auto history = from_history<FoundEvents>(events->root());
  const bool was_pinned = !stalls.pods.empty() || !stalls.stalls.empty();
  const auto waited = was_pinned ? Document{} : search(api, "waits", "pods", minute);
  if (!waited) {
    return propagate(waited);
  }
  const auto waits = from_history<FoundWaits>(waited->root());
  // The namespace may have been left out.
  PodName pod = stalls.pods.empty() ? name_as_typed(typed) : stalls.pods.front().pod;
  pod = waits.pods.empty() ? pod : waits.pods.front().pod;
  const Verdict verdict = judge(pod, stalls, waits);
  return Explanation{
      .node = stalls.node,
      .pod = pod,
      .diagnosis =
          diagnose_past(verdict, losses_of(stalls, waits), findings_about(pod, stalls, history)),
      .measurements = (waits.pods.empty() ? answer : waited)->root().dump(),
      .range = verdict.range.empty() ? TimeRange{since, since + 1min} : verdict.range,
      .events = history.events};
}

// Gives the remedy for throttling its figure. An agent that has none leaves the remedy as it is.
void add_needed_limit(AgentApi& api, Explanation& explanation) {
  Diagnosis& diagnosis = explanation.diagnosis;
  std::vector<Remedy*> vague = {&diagnosis.remedy, &diagnosis.lost_time.remedy};
  for (Aspect& aspect : diagnosis.aspects) {
    vague.push_back(&aspect.remedy);
  }
  std::erase_if(vague, [](const Remedy* remedy) { return remedy->name != "raise-limit"; });
  if (vague.empty()) {
    return;
  }
  const auto answer = search(api, "sizing", "containers", {.pod = explanation.pod.str()});
  const auto found = from_history<FoundSizing>(answer.value_or(Document{}).root());
  if (const auto worst = std::ranges::max_element(found.containers, {}, &ContainerUse::throttled);
      worst != found.containers.end()) {
    const Remedy sized = remedy_for_throttling(*worst);
    for (Remedy* remedy : vague) {
      *remedy = sized.summary.empty() ? *remedy : sized;
    }
  }
}

}  // namespace

Result<std::string> search_path(std::string_view route, const Question& question) {
  const auto time = [](std::optional<WallTime> given) {
    return given ? url_encode(rfc3339(*given, 6)) : "";
  };
  std::optional<WallTime> until;
  if (!question.until.empty()) {
    const auto end =
        parse_range_end(question.until, question.since.value_or(WallTime{}), read_clocks().wall);
    if (!end) {
      return propagate(end);
    }
    until = *end;
  }
  const SizingTarget& target = question.target;
  return fmt::format("/api/v1/{}?since={}&until={}&{}&{}", route, time(question.since), time(until),
                     route == "sizing"
                         ? fmt::format("throttled={:.6f}&limit={}", 100 * target.throttled_share,
                                       target.limit.transform(&Quantity::decimal).value_or(""))
                         : fmt::format("min={}ns", question.min.count()),
                     pod_query(name_as_typed(question.pod)));
}

Result<std::string> ask_to_explain(AgentApi& api, const Question& question) {
  auto explanation =
      question.at ? explain_past(api, question.pod, *question.at) : explain_now(api, question.pod);
  if (!explanation) {
    return propagate(explanation);
  }
  add_needed_limit(api, *explanation);
  return question.json ? explanation_json(*explanation)
                       : to_text(explanation_lines(*explanation, page_width(), question.reader),
                                 wants_colour());
}

Result<std::string> ask_for_stalls(AgentApi& api, const Question& question) {
  if (question.as_trace) {
    return ask_for_trace(api, question);
  }
  const auto answer = search(api, "stalls", "stalls", question);
  if (!answer) {
    return propagate(answer);
  }
  return question.json
             ? json_output(answer->root())
             : to_text(stalls_lines(answer->root(), question.since, page_width(), question.reader),
                       wants_colour());
}

Result<std::string> ask_for_waits(AgentApi& api, const Question& question) {
  if (question.as_trace) {
    return ask_for_trace(api, question);
  }
  const auto answer = search(api, "waits", "pods", question);
  if (!answer || question.json) {
    return answer ? Result<std::string>(json_output(answer->root())) : propagate(answer);
  }
  const auto found = from_history<FoundWaits>(answer->root());
  Lines lines = heading_of("Waits", found, question.since, page_width());
  if (!found.unrecorded_because.empty()) {
    append(wrap({}, fmt::format("Waits are not being recorded: {}.", found.unrecorded_because),
                page_width(), Style::kWarning),
           lines);
  }
  if (!question.pod.empty() && found.pods.size() == 1) {
    append(pod_waits_lines(found, page_width()), lines);
  } else if (found.unrecorded_because.empty() || !found.pods.empty()) {
    append(worst_waits_lines(found.pods, page_width()), lines);
  }
  return to_text(lines, wants_colour());
}

Result<std::string> ask_for_sizing(AgentApi& api, const Question& question) {
  const auto answer = search(api, "sizing", "containers", question);
  if (!answer || question.json) {
    return answer ? Result<std::string>(json_output(answer->root())) : propagate(answer);
  }
  const auto found = from_history<FoundSizing>(answer->root());
  Lines lines = heading_of("Sizing", found, question.since, page_width());
  if (!found.unrecorded_because.empty()) {
    append(wrap({}, fmt::format("Demand is not being recorded: {}.", found.unrecorded_because),
                page_width(), Style::kWarning),
           lines);
  }
  if (question.pod.empty()) {
    std::vector<ContainerSizing> workloads = by_workload(found.containers);
    for (ContainerSizing& one : workloads) {
      advise(one, found.throttled_target, /*is_of_all_replicas=*/false);
    }
    append(ranked_sizing_lines(workloads, page_width()), lines);
  } else {
    append(pod_sizing_lines(found.containers, page_width()), lines);
  }
  return to_text(lines, wants_colour());
}

Result<std::string> ask_for_history(AgentApi& api, const Question& question) {
  const auto answer = search(api, "history", "events", question);
  if (!answer) {
    return propagate(answer);
  }
  return question.json
             ? json_output(answer->root())
             : to_text(history_lines(answer->root(), question.since, page_width()), wants_colour());
}

std::string isolation_output(Json report, bool json, Reader reader) {
  return json ? json_output(report)
              : to_text(isolation_lines(report, page_width(), reader), wants_colour());
}

}  // namespace cpuwarden
