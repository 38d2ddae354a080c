#pragma once

#include <set>
#include <string>

#include "agent/daemon/agent_options.h"
#include "agent/node/derive/sizing/sizing.h"

namespace cpuwarden {

inline constexpr int kExitOk = 0;
inline constexpr int kExitFailed = 1;   // findings, or the command could not do its job
inline constexpr int kExitUnknown = 2;  // a wrong call, or a source that could not be read

// The agent's options, and those of the other commands.
struct Options : AgentOptions {
  std::string_view command;

  std::string capture_file;
  std::string finding_id;
  bool removes_state = false;
  bool undoes_repairs = false;
  bool anonymize = false;
  std::string agent_url = "http://127.0.0.1:10190";
  std::string pod;  // NAMESPACE/POD, as typed
  std::optional<WallTime> since;
  std::string until;  // as typed, since its day depends on `since`
  std::optional<WallTime> at;
  Duration min{};
  SizingTarget target;
  int next_minor = 0;  // of --target

  Severity fail_on = Severity::kWarning;
  std::set<Source> required;
  bool json = false;
  bool as_trace = false;
  bool once = false;

  std::string log_level = "info";
  bool log_json = false;
};

}  // namespace cpuwarden
