#include "agent/fleet/cli/flags.h"

#include <algorithm>

#include "agent/base/choice.h"
#include "agent/base/date.h"
#include "agent/io/clock.h"
#include "agent/node/state/memory.h"
#include "agent/report/preflight_verdict.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostParallel = 256;  // two descriptors each, within the usual limit
constexpr std::string_view kCommonFlags =
    "output namespace all-namespaces agent-namespace kubeconfig context request-timeout";

template <std::string FleetOptions::* kMember>
Status set_text(const std::string& value, FleetOptions& options) {
  options.*kMember = value;
  return {};
}

template <bool FleetOptions::* kMember>
Status turn_on(const std::string& value, FleetOptions& options) {
  const auto position = choice(value, {"false", "true"});
  options.*kMember = position == 1;
  return position ? Status{} : propagate(position);
}

template <typename Enum>
Status set_choice(const Result<int>& position, Enum& field) {
  field = static_cast<Enum>(position.value_or(0));
  return position ? Status{} : propagate(position);
}

Status set_format(const std::string& value, FleetOptions& options) {
  return set_choice(choice(value, {"text", "wide", "json", "yaml", "trace"}), options.format);
}

Status set_fail_on(const std::string& value, FleetOptions& options) {
  return set_choice(choice(value, kSeverityNames), options.fail_on);
}

Status add_nodes(const std::string& value, FleetOptions& options) {
  for (const std::string_view typed : split(value, ',')) {
    const auto name = object_name(typed, "node");
    if (!name) {
      return propagate(name);
    }
    options.selection.nodes.insert(*name);
  }
  return {};
}

Status set_selector(const std::string& value, FleetOptions& options) {
  options.selection.label_selector = value;
  return {};
}

Status set_agent_namespace(const std::string& value, FleetOptions& options) {
  options.selection.agent_namespace = value;
  return {};
}

// As for kubectl, a bare number is of seconds.
Status set_timeout(const std::string& value, FleetOptions& options) {
  const auto timeout = parse_duration(parse_number<unsigned>(value) ? value + "s" : value);
  if (!timeout || *timeout <= 0s || *timeout > 1h) {
    return fail("{} is not a duration between 1ms and 1h, such as 30s", excerpt(value));
  }
  options.limits.timeout = *timeout;
  return {};
}

// A time of day is the user's own, so it is read here and not on the node.
template <std::optional<WallTime> Question::* kMember>
Status set_time(const std::string& value, FleetOptions& options) {
  const auto time = parse_past_time(value, read_clocks().wall);
  options.question.*kMember = time.value_or(WallTime{});
  return time ? Status{} : propagate(time);
}

Status set_range_end(const std::string& value, FleetOptions& options) {
  const auto time = parse_past_time(value, read_clocks().wall);
  options.question.until = value;
  return time ? Status{} : propagate(time);
}

Status set_least_stall(const std::string& value, FleetOptions& options) {
  const auto least = parse_duration(value);
  options.question.min = least.value_or(0s);
  return least ? Status{} : propagate(least);
}

Status set_target(const std::string& value, FleetOptions& options) {
  const auto minor = parse_kubelet_release(value);
  options.target = fmt::format("1.{}", minor.value_or(0));
  return minor ? Status{} : propagate(minor);
}

Status set_config_file(const std::string& value, FleetOptions& options) {
  options.config_file = value;
  return value.empty() ? fail("it needs a file") : Status{};
}

Status set_limit(const std::string& value, FleetOptions& options) {
  const auto limit = parse_cpu_limit(value);
  options.question.target.limit = limit.value_or(Quantity{});
  return limit ? Status{} : propagate(limit);
}

Status set_throttled(const std::string& value, FleetOptions& options) {
  const auto share = parse_throttled_target(value);
  options.question.target.throttled_share = share.value_or(0);
  return share ? Status{} : propagate(share);
}

Status set_parallel(const std::string& value, FleetOptions& options) {
  options.limits.parallel = parse_number<std::size_t>(value).value_or(0);
  return options.limits.parallel >= 1 && options.limits.parallel <= kMostParallel
             ? Status{}
             : fail("{} is not a number from 1 to {}", excerpt(value), kMostParallel);
}

// The kubelet pins only whole CPUs, and the API server takes only whole pages.
Status set_request(const std::string& resource, const std::string& value, FleetOptions& options) {
  const auto amount = Quantity::parse(value);
  if (!amount) {
    return propagate(amount);
  }
  const Bytes unit = PageSize::from_resource(resource).value_or(PageSize{1}).bytes;
  if (*amount <= Quantity{} || *amount != Quantity::from_units(amount->units()) ||
      amount->units() % unit != 0) {
    const char* const units = resource == "cpu" ? "CPUs, such as 4" : "bytes, such as 512Mi";
    return fail(
        "{} is not a whole number of {}", excerpt(value),
        unit > 1 ? fmt::format("{} pages; give the total size", format_bytes(unit)) : units);
  }
  options.requests[resource] = *amount;
  return {};
}

}  // namespace

bool FleetFlag::is_common() const { return std::ranges::count(words(kCommonFlags), name) > 0; }

bool FleetFlag::is_for(const FleetCommand& command) const {
  return is_common() || std::ranges::count(words(command.flags), name) > 0;
}

const std::vector<FleetFlag>& fleet_flags() {
  using enum ValueKind;
  using Value = const std::string&;
  static const std::vector<FleetFlag> kFlags = {
      {"cpus", 0, kText, "N", "Exclusive CPUs of a one-container pod",
       [](Value v, FleetOptions& o) { return set_request("cpu", v, o); }},
      {"memory", 0, kText, "QUANTITY", "Its memory [1Mi]",
       [](Value v, FleetOptions& o) { return set_request("memory", v, o); }},
      {"hugepages-2Mi", 0, kText, "QUANTITY", "Its total of 2Mi pages",
       [](Value v, FleetOptions& o) { return set_request("hugepages-2Mi", v, o); }},
      {"hugepages-1Gi", 0, kText, "QUANTITY", "Its total of 1Gi pages",
       [](Value v, FleetOptions& o) { return set_request("hugepages-1Gi", v, o); }},
      {"filename", 'f', kFile, "FILE", "A Pod or a workload instead; - for standard input",
       set_text<&FleetOptions::pod_file>},
      {"target", 0, kText, "VERSION", "Judge a start under this release of the kubelet",
       set_target},
      {"config", 0, kFile, "FILE", "Judge this kubelet config in place of each node's own",
       set_config_file},
      {"fail-on", 0, kText, "info|warning|critical", "The least severity that exits 1 [warning]",
       set_fail_on},
      {"at", 0, kText, "TIME", "Ask about this minute in the past", set_time<&Question::at>},
      {"since", 0, kText, "TIME", "From this time on, such as 03:10 or 2h",
       set_time<&Question::since>},
      {"until", 0, kText, "TIME", "Up to this time [now]", set_range_end},
      {"min", 0, kText, "DURATION", "Leave out shorter stalls", set_least_stall},
      {"limit", 0, kText, "CPUS", "Forecast the throttling under this limit", set_limit},
      {"throttled", 0, kText, "PERCENT", "The share of periods that may be throttled [1]",
       set_throttled},
      {"once", 0, kNone, "", "Print one frame and exit", turn_on<&FleetOptions::once>},
      {"node", 0, kNode, "NAME", "Only these nodes; repeat it, or use commas", add_nodes},
      {"selector", 'l', kText, "SELECTOR", "Only the nodes with these labels", set_selector},
      {"parallel", 0, kText, "N", "Agents to ask at a time [64]", set_parallel},
      {"output", 'o', kText, "text|wide|json|yaml",
       "The format; for stalls and waits also trace [text]", set_format},
      {"namespace", 'n', kNamespace, "NAME", "Of the POD; where there is none, of the agents",
       set_text<&FleetOptions::ns>},
      {"all-namespaces", 'A', kNone, "", "Look in all, as for the agents by default",
       turn_on<&FleetOptions::all_namespaces>},
      {"agent-namespace", 0, kNamespace, "NAME", "Where the agents are [any]", set_agent_namespace},
      {"kubeconfig", 0, kFile, "FILE", "In place of KUBECONFIG or ~/.kube/config",
       set_text<&FleetOptions::kubeconfig>},
      {"context", 0, kContext, "NAME", "In place of the current context",
       set_text<&FleetOptions::context>},
      {"request-timeout", 0, kText, "DURATION", "The wait for one answer [10s]", set_timeout},
  };
  return kFlags;
}

const FleetCommand* fleet_command_named(std::string_view name) {
  const auto found = std::ranges::find(fleet_commands(), name, &FleetCommand::name);
  return found == fleet_commands().end() ? nullptr : &*found;
}

}  // namespace cpuwarden
