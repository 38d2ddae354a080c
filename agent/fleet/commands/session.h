// What every command starts from: the user's context, and the way to its agents.
#pragma once

#include <string>
#include <vector>

#include "agent/fleet/commands/options.h"

namespace cpuwarden {

// By --kubeconfig, KUBECONFIG or ~/.kube/config.
Result<Kubeconfig> load_kubeconfig(const FleetOptions& options);
// With none of those, a pod's own service account.
Result<KubeContext> load_context(const FleetOptions& options);

class FleetSession {
 public:
  FleetSession(FleetOptions options, const KubeContext& context);

  [[nodiscard]] const FleetOptions& options() const { return options_; }
  ApiClient& api() { return api_; }
  // The namespace in which to look for a pod. Empty for all.
  [[nodiscard]] std::string pod_namespace() const;
  // Of the agents, for a command that names no pod and so takes -n for this. Empty for any.
  [[nodiscard]] std::string agent_namespace() const;

  // The chosen nodes.
  Result<FleetDirectory> directory() { return directory_in(agent_namespace()); }
  Result<FleetTarget> node(const std::string& name, const std::string& agent_namespace);
  std::vector<SurveyAnswer> ask_each(const std::vector<FleetTarget>& targets,
                                     const AskTarget& ask) {
    return survey(login_, options_.limits, targets, ask);
  }
  // One route of each chosen node's agent. `field` is as for ask_agent().
  Result<std::vector<SurveyAnswer>> ask_nodes(const std::string& path, std::string_view field) {
    return ask_nodes(path, field, agent_namespace());
  }
  Result<std::vector<SurveyAnswer>> ask_nodes(const std::string& path, std::string_view field,
                                              const std::string& agent_namespace);

 private:
  Result<FleetDirectory> directory_in(const std::string& agent_namespace);

  FleetOptions options_;
  Login login_;
  ApiClient api_;
};

// One line on standard error, safe for a terminal.
void tell_user(std::string_view message);

}  // namespace cpuwarden
