// Credential plugins, such as `aws eks get-token`, gke-gcloud-auth-plugin and kubelogin.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/base/kubernetes.h"
#include "agent/base/time.h"

namespace cpuwarden {

struct ExecPlugin {
  std::string api_version;
  std::vector<std::string> command;  // the program and its arguments
  StringMap variables;
  std::string interactive_mode;
  std::string install_hint;
  std::string cluster;  // JSON; empty unless the plugin asks for it
};

struct ExecCredential {
  std::string token;
  std::string certificate;
  std::string key;
  std::optional<WallTime> expires;
};

// Runs the plugin without a shell or a timeout, since a person may be logging in.
Result<ExecCredential> run_exec_plugin(const ExecPlugin& plugin);

}  // namespace cpuwarden
