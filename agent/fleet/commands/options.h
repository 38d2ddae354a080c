#pragma once

#include <cstdint>
#include <string>

#include "agent/client/questions.h"
#include "agent/findings/finding.h"
#include "agent/fleet/access/directory.h"
#include "agent/fleet/access/survey.h"

namespace cpuwarden {

enum class OutputFormat : std::uint8_t { kText, kWide, kJson, kYaml, kTrace };

struct FleetOptions {
  std::string kubeconfig;
  std::string context;
  std::string ns;
  bool all_namespaces = false;
  OutputFormat format = OutputFormat::kText;
  FleetSelection selection;
  SurveyLimits limits;

  std::string operand;  // the pod or the node, as typed
  Severity fail_on = Severity::kWarning;
  bool once = false;
  Question question;  // only the times and the target are set

  // What `fit` asks about: one or the other.
  Resources requests;
  std::string pod_file;

  // What `preflight` asks about, if not the next start as things are.
  std::string target;
  std::string config_file;

  [[nodiscard]] bool is_wide() const { return format == OutputFormat::kWide; }
};

}  // namespace cpuwarden
