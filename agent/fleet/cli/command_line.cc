#include "agent/fleet/cli/command_line.h"

#include <algorithm>

#include "agent/base/layout.h"
#include "agent/base/text.h"
#include "agent/io/flag_parser.h"

namespace cpuwarden {
namespace {

void note_problem(const std::unexpected<Error>& problem, FleetCall& call) {
  if (call.status) {
    call.status = problem;
  }
}

std::string_view operand_name(const FleetCommand& command) {
  if (command.operand == ValueKind::kNone) {
    return {};
  }
  if (command.operand == ValueKind::kPodOrNone) {
    return "[POD]";
  }
  return command.operand == ValueKind::kPod ? "POD" : "NODE";
}

void choose_command(const std::vector<const FleetFlag*>& used, FleetCall& call) {
  if (call.operands.empty()) {
    return;
  }
  call.command = fleet_command_named(call.operands.front());
  if (call.command == nullptr) {
    std::vector<std::string_view> names;
    std::ranges::transform(fleet_commands(), std::back_inserter(names), &FleetCommand::name);
    note_problem(
        fail("{} is not a command; use {}", excerpt(call.operands.front()), join(names, ", ")),
        call);
    return;
  }
  const FleetCommand& command = *call.command;
  call.operands.erase(call.operands.begin());
  for (const FleetFlag* flag : used) {
    if (!flag->is_for(command)) {
      note_problem(fail("{} does not take --{}", command.name, flag->name), call);
    }
  }
  if (command.operand == ValueKind::kNone && !call.operands.empty()) {
    note_problem(fail("{} does not take {}; choose nodes with --node or -l", command.name,
                      excerpt(call.operands.front())),
                 call);
  } else if (call.operands.size() > 1 ||
             (call.operands.empty() && command.operand != ValueKind::kNone &&
              command.operand != ValueKind::kPodOrNone)) {
    note_problem(fail("{} takes one {}", command.name, operand_name(command)), call);
  } else if (!call.operands.empty()) {
    call.options.operand = call.operands.front();
  }
  if (call.options.format == OutputFormat::kTrace && command.name != "stalls" &&
      command.name != "waits") {
    note_problem(fail("--output: only stalls and waits have a trace; use text, wide, json or yaml"),
                 call);
  }
  if (!call.options.selection.nodes.empty() && !call.options.selection.label_selector.empty()) {
    note_problem(fail("pass either --node or -l"), call);
  }
}

}  // namespace

FleetCall parse_fleet_call(std::vector<std::string> arguments) {
  std::vector<FlagSyntax> syntax;
  for (const FleetFlag& flag : fleet_flags()) {
    syntax.push_back({flag.name, flag.letter, flag.kind != ValueKind::kNone});
  }
  const SplitArguments given = split_arguments(syntax, std::move(arguments));
  FleetCall call{.operands = given.operands,
                 .wants_help = given.wants_help,
                 .wants_version = given.wants_version,
                 .status = given.status};
  std::vector<const FleetFlag*> used;
  for (const auto& [position, value] : given.flags) {
    const FleetFlag* flag = used.emplace_back(&fleet_flags().at(position));
    if (const Status applied = flag->apply(value, call.options); !applied) {
      note_problem(fail("--{}: {}", flag->name, applied.error().message), call);
    }
  }
  choose_command(used, call);
  return call;
}

std::string fleet_help(const FleetCommand* command) {
  const auto usage = [](const FleetCommand& one) {
    return std::string(trim(fmt::format("{} {}", one.name, operand_name(one))));
  };
  std::vector<std::vector<std::string>> rows;
  if (command == nullptr) {
    for (const FleetCommand& one : fleet_commands()) {
      rows.push_back({"", usage(one), std::string(one.summary)});
    }
    return fmt::format(
        "Asks every cpuwarden agent of a cluster, through the API server.\n\n"
        "Usage: kubectl cpuwarden COMMAND [FLAG...]\n\nCommands:\n{}"
        "\nSee `kubectl cpuwarden COMMAND --help` for its flags, and --version.\n",
        plain_table(rows));
  }
  for (const FleetFlag& flag : fleet_flags()) {
    if (flag.is_for(*command)) {
      rows.push_back(
          {"",
           fmt::format("{}--{} {}", flag.letter == 0 ? "    " : fmt::format("-{}, ", flag.letter),
                       flag.name, flag.value_name),
           std::string(flag.help)});
    }
  }
  return fmt::format("{}\n{}\n\nUsage: kubectl cpuwarden {} [FLAG...]\n\nFlags:\n{}",
                     command->summary, command->details, usage(*command), plain_table(rows));
}

}  // namespace cpuwarden
