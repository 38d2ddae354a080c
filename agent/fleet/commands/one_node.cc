// The commands that put a node's own question to one agent.
#include <algorithm>

#include "agent/base/text.h"
#include "agent/client/terminal/isolation_text.h"
#include "agent/client/top.h"
#include "agent/fleet/access/pod_proxy.h"
#include "agent/fleet/commands/commands.h"
#include "agent/fleet/commands/lost_time.h"
#include "agent/fleet/commands/output.h"
#include "agent/io/output.h"

namespace cpuwarden {
namespace {

using NodeCommand = std::function<Result<int>(AgentApi&)>;

bool wants_document(const FleetOptions& options) {
  return options.format == OutputFormat::kJson || options.format == OutputFormat::kYaml;
}

std::unexpected<Error> unreachable_error(const FleetTarget& target, const Unreachable& why) {
  return fail("node {}: {}: {}", target.name, name_of(why.state), why.cause);
}

Result<AgentApi::Reply> fetch_by_proxy(ApiClient& api, const FleetTarget& target,
                                       const std::string& path) {
  auto reply = proxy_get(api, target, path);
  if (!reply) {
    return unreachable_error(target, reply.error());
  }
  if (reply->status < 300) {
    return AgentApi::Reply{reply->status, std::move(reply->body)};
  }
  // The node's commands would advise --agent, which the plugin does not have.
  const Document refusal = Document::parse(reply->body).value_or(Document{});
  const auto code = refusal_in(reply->body);
  return refusal["error"].is_string() && code != RouteError::kNoRoute && reply->status < 500
             ? fail("{}", refusal["error"].text())
             : unreachable_error(target, agent_refusal(target, path, *reply).error());
}

Result<int> on_node(FleetSession& session, const std::string& node,
                    const std::string& agent_namespace, const NodeCommand& command) {
  const auto target = session.node(node, agent_namespace);
  if (!target) {
    return propagate(target);
  }
  // A stuck agent's history may tell why it is stuck.
  const auto status = ask_agent(session.api(), *target, "/api/v1/status", "findings");
  const bool is_stuck = !status && status.error().state == AgentState::kStuck;
  if (is_stuck) {
    tell_user(unreachable_error(*target, status.error()).error().message);
  } else if (!status) {
    return unreachable_error(*target, status.error());
  }
  AgentApi agent(target->agent->str(),
                 std::bind_front(fetch_by_proxy, std::ref(session.api()), *target));
  const Result<int> done = command(agent);
  return is_stuck && done == kFleetOk ? kFleetUnknown : done;
}

Result<int> on_named_node(FleetSession& session, const NodeCommand& command) {
  const auto node = object_name(session.options().operand, "node");
  return node ? on_node(session, *node, session.agent_namespace(), command) : propagate(node);
}

// The operand is NAME, pod/NAME or NAMESPACE/NAME.
Result<ScheduledPod> locate_pod(FleetSession& session) {
  const FleetOptions& options = session.options();
  const auto parts = split(options.operand, '/');
  const bool has_namespace = parts.size() == 2 && parts.front() != "pod";
  const auto ns = has_namespace ? object_name(parts.front(), "namespace") : session.pod_namespace();
  const auto name = ns ? object_name(has_namespace ? parts.back() : options.operand, "pod") : ns;
  if (!name) {
    return propagate(name);
  }
  const auto& nodes = options.selection.nodes;
  if (nodes.empty()) {
    return find_scheduled_pod(session.api(), {*ns, *name});
  }
  if (nodes.size() > 1 || ns->empty()) {
    return fail("a pod is on one node, in one namespace; pass one --node, and not -A");
  }
  return ScheduledPod{{*ns, *name}, *nodes.begin()};
}

int print_node_answer(const FleetOptions& options, const std::string& answer, int status) {
  if (wants_document(options)) {
    return print_output({.json = answer, .exit_status = status}, options.format);
  }
  return print(answer) ? status : kFleetUnknown;
}

using AskAgent = Result<std::string> (*)(AgentApi&, const Question&);

Result<int> put_question(const FleetOptions& options, AgentApi& agent, AskAgent ask,
                         const std::string& pod) {
  Question question = options.question;
  question.pod = pod;
  question.reader = Reader::kAtKubectl;
  question.json = wants_document(options);
  question.as_trace = options.format == OutputFormat::kTrace;
  const auto answer = ask(agent, question);
  return answer ? Result<int>(print_node_answer(options, *answer, kFleetOk)) : propagate(answer);
}

Status require_pod(AgentApi& agent, const ScheduledPod& pod) {
  const auto pods = agent.pod_names();
  if (!pods) {
    return propagate(pods);
  }
  return std::ranges::count(*pods, pod.name) > 0
             ? Status{}
             : fail(
                   "the agent of node {} sees no pod {}, so it has not started or has ended. For "
                   "the past, pass --at",
                   pod.node, pod.name.str());
}

Result<int> ask_about_pod(FleetSession& session, AskAgent ask, bool must_run) {
  const auto pod = locate_pod(session);
  if (!pod) {
    return propagate(pod);
  }
  const FleetOptions& options = session.options();
  return on_node(session, pod->node, options.selection.agent_namespace, [&](AgentApi& agent) {
    const Status found = must_run ? require_pod(agent, *pod) : Status{};
    return found ? put_question(options, agent, ask, pod->name.str()) : propagate(found);
  });
}

Result<int> ask_about_lost_time(FleetSession& session, AskAgent ask,
                                Result<int> (*survey)(FleetSession&)) {
  const FleetOptions& options = session.options();
  if (!options.operand.empty()) {
    return ask_about_pod(session, ask, /*must_run=*/false);
  }
  if (options.format != OutputFormat::kTrace) {
    return survey(session);
  }
  if (options.selection.nodes.size() != 1) {
    return fail("a trace is of one node; name a pod, or pass one --node");
  }
  return on_node(session, *options.selection.nodes.begin(), session.agent_namespace(),
                 [&](AgentApi& agent) { return put_question(options, agent, ask, ""); });
}

}  // namespace

Result<int> fleet_explain(FleetSession& session) {
  return ask_about_pod(session, ask_to_explain, /*must_run=*/!session.options().question.at);
}

Result<int> fleet_stalls(FleetSession& session) {
  return ask_about_lost_time(session, ask_for_stalls, survey_stalls);
}

Result<int> fleet_waits(FleetSession& session) {
  return ask_about_lost_time(session, ask_for_waits, survey_waits);
}

Result<int> fleet_sizing(FleetSession& session) {
  return ask_about_lost_time(session, ask_for_sizing, survey_sizing);
}

Result<int> fleet_history(FleetSession& session) {
  return on_named_node(session, [&](AgentApi& agent) {
    return put_question(session.options(), agent, ask_for_history, "");
  });
}

Result<int> fleet_isolation(FleetSession& session) {
  return on_named_node(session, [&](AgentApi& agent) -> Result<int> {
    const auto report = agent.get("/api/v1/isolation?reread=true", "settings");
    if (!report) {
      return propagate(report);
    }
    const FleetOptions& options = session.options();
    return print_node_answer(
        options, isolation_output(report->root(), wants_document(options), Reader::kAtKubectl),
        isolation_exit_status(report->root()));
  });
}

Result<int> fleet_top(FleetSession& session) {
  return on_named_node(session, [&](AgentApi& agent) -> Result<int> {
    const FleetOptions& options = session.options();
    if (wants_document(options)) {
      const auto cpus = agent.get("/api/v1/cpus", "cpus");
      return cpus ? Result<int>(print_node_answer(options, cpus->root().dump(), kFleetOk))
                  : propagate(cpus);
    }
    auto first = agent.machine();
    const auto shown = first
                           ? show_top({std::bind_front(&AgentApi::machine, &agent),
                                       std::bind_front(&ApiClient::while_waiting, &session.api())},
                                      std::move(*first), options.once)
                           : propagate(first);
    if (!shown) {
      return propagate(shown);
    }
    return *shown ? kFleetOk : kFleetUnknown;
  });
}

}  // namespace cpuwarden
