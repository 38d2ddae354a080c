#include "agent/fleet/cli/command_line.h"

#include <getopt.h>

#include <algorithm>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

// What getopt_long returns.
constexpr int kOperandCode = 1;
constexpr int kVersionCode = 256;
constexpr int kFirstFlagCode = 257;

struct GetoptTables {
  std::string letters = "-:h";  // operands come in order, and a missing value is told apart
  std::vector<option> names = {{"help", no_argument, nullptr, 'h'},
                               {"version", no_argument, nullptr, kVersionCode}};

  GetoptTables() {
    for (int code = kFirstFlagCode; const FleetFlag& flag : fleet_flags()) {
      const bool has_value = flag.kind != ValueKind::kNone;
      names.push_back({flag.name, has_value ? required_argument : no_argument, nullptr, code++});
      letters += flag.letter == 0 ? "" : fmt::format("{}{}", flag.letter, has_value ? ":" : "");
    }
    names.push_back({});
  }
};

void note_problem(const std::unexpected<Error>& problem, FleetCall& call) {
  if (call.status) {
    call.status = problem;
  }
}

const FleetFlag& apply_flag(int code, std::string_view value, FleetCall& call) {
  const auto& flags = fleet_flags();
  const bool is_letter = code < kFirstFlagCode;
  const FleetFlag& flag = is_letter ? *std::ranges::find(flags, code, &FleetFlag::letter)
                                    : flags.at(code - kFirstFlagCode);
  if (is_letter) {
    strip_prefix(value, "=");  // kubectl takes -o=json
  }
  if (const Status applied = flag.apply(std::string(value), call.options); !applied) {
    note_problem(fail("--{}: {}", flag.name, applied.error().message), call);
  }
  return flag;
}

std::string_view operand_name(const FleetCommand& command) {
  if (command.operand == ValueKind::kNone) {
    return {};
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
  } else if (command.operand != ValueKind::kNone && call.operands.size() != 1) {
    note_problem(fail("{} takes one {}", command.name, operand_name(command)), call);
  } else if (!call.operands.empty()) {
    call.options.operand = call.operands.front();
  }
  if (!call.options.selection.nodes.empty() && !call.options.selection.label_selector.empty()) {
    note_problem(fail("pass either --node or -l"), call);
  }
}

std::string help_row(std::string_view term, std::string_view text, std::size_t column) {
  return fmt::format("  {:<{}}  {}\n", term, column, text);
}

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread so far
FleetCall parse_fleet_call(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "kubectl-cpuwarden");
  std::vector<char*> words(arguments.size() + 1);
  std::ranges::transform(arguments, words.begin(), [](std::string& text) { return text.data(); });
  const int count = static_cast<int>(arguments.size());
  const GetoptTables tables;
  FleetCall call;
  std::vector<const FleetFlag*> used;
  optind = 0;
  for (int at = 1, code = 0; (code = getopt_long(count, words.data(), tables.letters.c_str(),
                                                 tables.names.data(), nullptr)) != -1;
       at = optind) {
    if (code == kOperandCode) {
      call.operands.emplace_back(optarg);
    } else if (code == 'h' || code == kVersionCode) {
      (code == 'h' ? call.wants_help : call.wants_version) = true;
    } else if (code == '?' || code == ':') {
      note_problem(
          fail("{} {}", excerpt(arguments.at(at)), code == ':' ? "needs a value" : "is not a flag"),
          call);
    } else {
      used.push_back(&apply_flag(code, optarg != nullptr ? optarg : "", call));
    }
  }
  call.operands.insert(call.operands.end(), arguments.begin() + optind, arguments.end());
  choose_command(used, call);
  return call;
}
// NOLINTEND(concurrency-mt-unsafe)

std::string fleet_help(const FleetCommand* command) {
  const auto usage = [](const FleetCommand& one) {
    return std::string(trim(fmt::format("{} {}", one.name, operand_name(one))));
  };
  std::string text;
  if (command == nullptr) {
    text =
        "Asks every cpuwarden agent of a cluster, through the API server.\n\n"
        "Usage: kubectl cpuwarden COMMAND [FLAG...]\n\nCommands:\n";
    for (const FleetCommand& one : fleet_commands()) {
      text += help_row(usage(one), one.summary, 14);
    }
    return text + "\nSee `kubectl cpuwarden COMMAND --help` for its flags, and --version.\n";
  }
  text = fmt::format("{}\n{}\n\nUsage: kubectl cpuwarden {} [FLAG...]\n\nFlags:\n",
                     command->summary, command->details, usage(*command));
  for (const FleetFlag& flag : fleet_flags()) {
    if (flag.is_for(*command)) {
      text += help_row(
          fmt::format("{}--{} {}", flag.letter == 0 ? "    " : fmt::format("-{}, ", flag.letter),
                      flag.name, flag.value_name),
          flag.help, 35);
    }
  }
  return text;
}

}  // namespace cpuwarden
