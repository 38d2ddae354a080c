// Asks many agents side by side.
#pragma once

#include <functional>
#include <vector>

#include "agent/fleet/access/api_client.h"
#include "agent/fleet/access/target.h"

namespace cpuwarden {

struct SurveyLimits {
  std::size_t parallel = 64;  // requests at a time, each on a connection of its own
  Duration timeout = 10s;     // for one agent's answer
};

struct SurveyAnswer {
  FleetTarget target;
  Reached<Document> document;
};

using AskTarget = std::function<Reached<Document>(ApiClient&, const FleetTarget&)>;

// In the targets' order. If standard error is a terminal, it shows the progress there.
std::vector<SurveyAnswer> survey(Login& login, const SurveyLimits& limits,
                                 const std::vector<FleetTarget>& targets, const AskTarget& ask);

}  // namespace cpuwarden
