#include <cstdio>

#include "agent/base/version.h"
#include "agent/fleet/cli/command_line.h"
#include "agent/fleet/cli/completion.h"
#include "agent/fleet/commands/output.h"
#include "agent/io/log.h"
#include "agent/io/output.h"

namespace cpuwarden {
namespace {

int print_and_exit(std::string_view text) { return print(text) ? kFleetOk : kFleetUnknown; }

Result<int> run_fleet_call(const FleetCall& call) {
  if (call.wants_help) {
    return print_and_exit(fleet_help(call.command));
  }
  if (call.wants_version) {
    return print_and_exit(fmt::format("kubectl-cpuwarden {}\n", version()));
  }
  if (!call.status) {
    return fail("{}. See `kubectl cpuwarden {}--help`", call.status.error().message,
                call.command != nullptr ? fmt::format("{} ", call.command->name) : "");
  }
  if (call.command == nullptr) {
    std::ignore = std::fputs(fleet_help(nullptr).c_str(), stderr);
    return kFleetUnknown;
  }
  const auto context = load_context(call.options);
  if (!context) {
    return propagate(context);
  }
  FleetSession session(call.options, *context);
  return call.command->run(session);
}

int fleet_main(const std::vector<std::string>& arguments) {
  log::configure("info", false);
  if (!arguments.empty() && arguments.front() == "__complete") {
    return print_and_exit(fleet_completions({arguments.begin() + 1, arguments.end()}));
  }
  const Result<int> status = run_fleet_call(parse_fleet_call(arguments));
  if (!status) {
    tell_user(status.error().message);
  }
  return status.value_or(kFleetUnknown);
}

}  // namespace
}  // namespace cpuwarden

// NOLINTNEXTLINE(bugprone-exception-escape): only running out of memory or threads throws
int main(int argc, char** argv) { return cpuwarden::fleet_main({argv + 1, argv + argc}); }
