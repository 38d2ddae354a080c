#include "agent/fleet/commands/session.h"

#include <cstdio>

#include "agent/client/terminal/styled_text.h"
#include "agent/fleet/access/pod_proxy.h"
#include "agent/io/file.h"

namespace cpuwarden {

Result<Kubeconfig> load_kubeconfig(const FleetOptions& options) {
  const auto paths =
      options.kubeconfig.empty() ? default_kubeconfig_paths() : std::vector{options.kubeconfig};
  if (paths.empty()) {
    return std::unexpected(
        Error{"there is no kubeconfig at KUBECONFIG or, without that, at ~/.kube/config; pass "
              "--kubeconfig",
              ENOENT});
  }
  const auto kubeconfig = Kubeconfig::read(paths);
  return kubeconfig ? kubeconfig : fail("{}", kubeconfig.error().message);
}

Result<KubeContext> load_context(const FleetOptions& options) {
  const auto kubeconfig = load_kubeconfig(options);
  if (kubeconfig) {
    return kubeconfig->context(options.context);
  }
  const auto in_cluster = in_cluster_connection();
  if (kubeconfig.error().code != ENOENT || !options.context.empty() || !in_cluster) {
    return propagate(kubeconfig);
  }
  return KubeContext{
      .connection = *in_cluster,
      .ns = read_value(fmt::format("{}/namespace", kServiceAccountFolder)).value_or("")};
}

FleetSession::FleetSession(FleetOptions options, const KubeContext& context)
    : options_(std::move(options)), login_(context), api_(login_, options_.limits.timeout) {
  options_.selection.context_namespace = context.ns;
}

std::string FleetSession::pod_namespace() const {
  if (options_.all_namespaces) {
    return {};
  }
  const std::string& ns = options_.ns.empty() ? options_.selection.context_namespace : options_.ns;
  return ns.empty() ? "default" : ns;
}

std::string FleetSession::agent_namespace() const {
  const std::string& given = options_.selection.agent_namespace;
  return given.empty() && !options_.all_namespaces ? options_.ns : given;
}

Result<FleetDirectory> FleetSession::directory_in(const std::string& agent_namespace) {
  FleetSelection selection = options_.selection;
  selection.agent_namespace = agent_namespace;
  auto directory = find_agents(api_, selection);
  if (directory && !directory->has_every_node) {
    tell_user("you may not list nodes, so one that has no agent's pod goes unnoticed");
  }
  return directory;
}

Result<FleetTarget> FleetSession::node(const std::string& name,
                                       const std::string& agent_namespace) {
  const auto directory =
      find_agents(api_, {.nodes = {name},
                         .agent_namespace = agent_namespace,
                         .context_namespace = options_.selection.context_namespace});
  return directory ? Result<FleetTarget>(directory->nodes.front()) : propagate(directory);
}

Result<std::vector<SurveyAnswer>> FleetSession::ask_nodes(const std::string& path,
                                                          std::string_view field,
                                                          const std::string& agent_namespace) {
  const auto found = directory_in(agent_namespace);
  if (!found || found->nodes.empty()) {
    return found ? fail("no node has an agent; check the chart's DaemonSet") : propagate(found);
  }
  return ask_each(found->nodes, [&](ApiClient& api, const FleetTarget& target) {
    return ask_agent(api, target, path, field);
  });
}

void tell_user(std::string_view message) {
  std::ignore = std::fputs(fmt::format("kubectl cpuwarden: {}\n", ascii(message)).c_str(), stderr);
}

}  // namespace cpuwarden
