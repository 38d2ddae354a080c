#pragma once

#include <optional>
#include <string>

#include "agent/client/agent_api.h"
#include "agent/node/derive/sizing/sizing.h"

namespace cpuwarden {

// The commands that ask an agent once. Each returns what to print on standard output.

struct Question {
  std::string pod;  // NAMESPACE/POD, as typed
  std::optional<WallTime> since;
  std::string until;  // as typed, since its day depends on `since`
  std::optional<WallTime> at;
  Duration min{};
  bool json = false;
  bool as_trace = false;
  Reader reader = Reader::kOnTheNode;
  SizingTarget target;
};

Result<std::string> ask_to_explain(AgentApi& api, const Question& question);
Result<std::string> ask_for_stalls(AgentApi& api, const Question& question);
Result<std::string> ask_for_waits(AgentApi& api, const Question& question);
Result<std::string> ask_for_sizing(AgentApi& api, const Question& question);
Result<std::string> ask_for_history(AgentApi& api, const Question& question);

// The route with the question as its parameters.
Result<std::string> search_path(std::string_view route, const Question& question);
// From the JSON of `isolation` or of its route.
std::string isolation_output(Json report, bool json, Reader reader);

}  // namespace cpuwarden
