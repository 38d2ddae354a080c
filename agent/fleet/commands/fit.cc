#include "agent/base/text.h"
#include "agent/fleet/commands/commands.h"
#include "agent/fleet/commands/fit_input.h"
#include "agent/fleet/commands/verdicts.h"

namespace cpuwarden {
namespace {

struct NodeFit {
  std::string name;
  AdmissionNode node;
  Fit fit;
};

// Empty where the cluster has no DRA, or the user may not list its classes.
std::set<std::string> resources_of_device_classes(const Pod& pod, ApiClient& api) {
  std::set<std::string> resources;
  if (std::ranges::any_of(pod.scheduled_requests(),
                          [](const auto& asked) { return asked.first.contains('/'); })) {
    const Document classes =
        api.call({.path = "/apis/resource.k8s.io/v1/deviceclasses"}).value_or(Document{});
    for (const Json one : classes["items"].items()) {
      resources.insert(one["spec"]["extendedResourceName"].text());
    }
  }
  return resources;
}

std::vector<NodeFit> fit_on_each(const Pod& pod, const std::vector<SurveyAnswer>& answers,
                                 const std::set<std::string>& dra_resources) {
  std::vector<NodeFit> fits;
  for (const auto& [target, document] : answers) {
    if (document) {
      AdmissionNode node = decode_admission(document->root());
      node.allocatable = target.allocatable;
      node.dra_resources = dra_resources;
      Fit fit = predict_fit(pod, node);
      fits.push_back({target.name, std::move(node), std::move(fit)});
    }
  }
  std::ranges::stable_sort(fits, {}, [](const NodeFit& one) { return one.fit.verdict; });
  return fits;
}

JsonObject container_fit_json(const ContainerFit& container) {
  return JsonObject()
      .text("container", container.name)
      .text_if_set("cpus", container.cpus.str())
      .text_if_set("cpu_nodes", container.cpu_nodes.str())
      .text_if_set("memory_nodes", container.memory_nodes.str())
      .text_if_set("device_nodes", container.device_nodes.str());
}

JsonObject node_fit_json(const NodeFit& one) {
  return JsonObject()
      .text("node", one.name)
      .text("verdict", name_of(one.fit.verdict))
      .text_if_set("reason", one.fit.reason)
      .text_if_set("message", one.fit.message)
      .text_if_set("numa_nodes", one.fit.numa_nodes().str())
      .objects("containers", one.fit.containers, container_fit_json);
}

std::vector<Line> fit_row(const NodeFit& one, bool is_wide) {
  constexpr auto kStyleByVerdict =
      std::to_array({Style::kGood, Style::kWarning, Style::kPlain, Style::kWarning});
  const auto or_dash = [](const std::string& text) { return Line(text.empty() ? "-" : text); };
  const Fit& fit = one.fit;
  CpuSet cpus;
  for (const ContainerFit& container : fit.containers) {
    cpus |= container.cpus;
  }
  std::vector<Line> row = {
      Line(one.name),
      Line(name_of(fit.verdict), kStyleByVerdict.at(std::to_underlying(fit.verdict))),
      or_dash(fit.numa_nodes().str()), or_dash(cpus.str()), or_dash(fit.reason)};
  if (is_wide) {
    const AdmissionNode& node = one.node;
    for (const std::string& text : {node.cpu_policy, node.memory_policy, node.topology_policy,
                                    node.topology_scope, join(node.cpu_options, ",")}) {
      row.push_back(or_dash(abridged(text, 80)));
    }
  }
  return row;
}

Lines fit_lines(const Pod& pod, const std::vector<NodeFit>& fits,
                const std::vector<SurveyAnswer>& answers, bool is_wide) {
  std::vector<std::string> names = {"NODE", "VERDICT", "NUMA", "CPUS", "REASON"};
  if (is_wide) {
    names.insert(names.end(),
                 {"CPU-POLICY", "MEMORY-POLICY", "TOPOLOGY-POLICY", "SCOPE", "OPTIONS"});
  }
  std::vector<std::vector<Line>> rows = {heading_row(names)};
  std::map<std::string, std::size_t> counts;
  NodeNotes notes;
  for (const NodeFit& one : fits) {
    rows.push_back(fit_row(one, is_wide));
    ++counts[std::string(name_of(one.fit.verdict))];
    if (!one.fit.message.empty()) {
      notes.add(one.name, labelled(name_of(one.fit.verdict), one.fit.message + "."));
    }
  }
  for (const auto& [target, document] : answers) {
    if (!document) {
      rows.push_back({Line(target.name), Line("unreachable", Style::kAlarm)});
      ++counts["unreachable"];
    }
  }
  Lines text = table_lines(rows);
  append(notes.lines(), text);
  append(unreachable_lines(answers), text);
  append({Line(), tally_line(counts)}, text);
  if (!asks_for_exclusive_cpus(pod)) {
    append(wrap({},
                pod.guaranteed ? "No container asks for whole CPUs, so none would be pinned."
                               : "The pod is not Guaranteed, so nothing would be pinned. Give each "
                                 "container limits of cpu and memory that equal its requests.",
                text_width(), Style::kWarning),
           text);
  }
  return text;
}

int fit_exit_status(const std::vector<NodeFit>& fits, std::size_t unreachable) {
  const auto any_is = [&](FitVerdict verdict) {
    return std::ranges::any_of(fits,
                               [&](const NodeFit& one) { return one.fit.verdict == verdict; });
  };
  if (any_is(FitVerdict::kAdmitted)) {
    return kFleetOk;
  }
  return any_is(FitVerdict::kUnknown) || unreachable > 0 ? kFleetUnknown : kFleetFailed;
}

}  // namespace

Result<int> fleet_fit(FleetSession& session) {
  const FleetOptions& options = session.options();
  if (options.pod_file.empty() ? !options.requests.contains("cpu") : !options.requests.empty()) {
    return fail("fit takes either --cpus N, with any --memory and huge pages, or -f POD.yaml");
  }
  const auto pod = options.pod_file.empty() ? pod_with_requests(options.requests)
                                            : read_pod_file(options.pod_file);
  const auto answers = pod ? session.ask_nodes("/api/v1/admission", "cpu_manager") : propagate(pod);
  if (!answers) {
    return propagate(answers);
  }
  const std::vector<NodeFit> fits =
      fit_on_each(*pod, *answers, resources_of_device_classes(*pod, session.api()));
  return print_output({survey_json(*answers)
                           .flag("exclusive_cpus", asks_for_exclusive_cpus(*pod))
                           .objects("nodes", fits, node_fit_json)
                           .str(),
                       fit_lines(*pod, fits, *answers, options.is_wide()),
                       fit_exit_status(fits, count_unreachable(*answers))},
                      options.format);
}

}  // namespace cpuwarden
