#pragma once

#include <mutex>
#include <string>

#include "agent/daemon/agent_options.h"
#include "agent/daemon/node/state_request.h"
#include "agent/doctor/prerequisite.h"
#include "exporters/http/routes.h"

namespace cpuwarden {

// `preflight`, `doctor` and `isolation` inside a running agent, by its own flags and by what it
// really sees. All wait for a fresh audit, so they are for neither the reactor nor the HTTP thread.
class SelfExamination {
 public:
  SelfExamination(const AgentOptions& options, StateRequest& state)
      : options_(options), state_(state) {}

  // `target` is a release, and `config` the text of a config file to judge in place of the own.
  Response preflight(const Query& query);
  Response doctor();
  Response isolation();  // with the values that are rarely read as they are now

 private:
  Prerequisites rights(const std::string& node);

  const AgentOptions& options_;
  StateRequest& state_;
  std::mutex mutex_;
  Prerequisites rights_;
  Instant rights_expire_;
};

}  // namespace cpuwarden
