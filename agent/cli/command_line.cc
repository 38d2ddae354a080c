#include "agent/cli/command_line.h"

#include <algorithm>
#include <cerrno>

#include "agent/base/layout.h"
#include "agent/base/text.h"
#include "agent/base/version.h"
#include "agent/cli/commands.h"
#include "agent/correct/cgroup_target.h"
#include "agent/io/environment.h"
#include "agent/io/file.h"
#include "agent/io/flag_parser.h"

namespace cpuwarden {
namespace {

using FlagList = std::vector<const Flag*>;

std::string program_help() {
  std::vector<std::vector<std::string>> rows;
  for (const CommandInfo& command : all_commands()) {
    rows.push_back({"", std::string(command.name), std::string(command.summary)});
  }
  return fmt::format(
      "{}\n\nUsage: cpuwarden COMMAND [FLAG...], or --version\n\nCommands:\n{}\n{}\n", kAbout,
      plain_table(rows), kExamples);
}

std::string command_help(const CommandInfo& command, const Flag* operand, const FlagList& flags) {
  std::string text = fmt::format(
      "{}\n\nUsage: cpuwarden {} [FLAG...]{}\n", command.summary, command.name,
      operand != nullptr ? fmt::format(" {}\n\n{}.", operand->value_name, operand->help) : "");
  for (std::string_view group; const Flag* flag : flags) {
    text += std::exchange(group, flag->group) != flag->group ? fmt::format("\n{}:\n", group) : "";
    text += paragraph(fmt::format("  {:<29} ", fmt::format("{} {}", flag->name, flag->value_name)),
                      join(split(flag->help, '\n'), " "));
  }
  return fmt::format("{}\n{}\n", text, command.footer);
}

std::unexpected<EarlyExit> wrong_call(std::string_view problem, std::string_view command) {
  return std::unexpected(EarlyExit{
      kExitUnknown, fmt::format("cpuwarden: {}\nSee 'cpuwarden {}{}--help'.\n", printable(problem),
                                command, command.empty() ? "" : " ")});
}

std::unexpected<EarlyExit> answer_without_command(const std::string& word) {
  if (word == "--version") {
    return std::unexpected(EarlyExit{kExitOk, fmt::format("cpuwarden {}\n", version())});
  }
  if (word.empty() || word == "--help" || word == "-h") {
    return std::unexpected(EarlyExit{word.empty() ? kExitUnknown : kExitOk, program_help()});
  }
  std::vector<std::string_view> names;
  std::ranges::transform(all_commands(), std::back_inserter(names), &CommandInfo::name);
  return wrong_call(fmt::format("{} is not a command; use {}", excerpt(word), join(names, ", ")),
                    "");
}

Status apply_flag(const Flag& flag, std::string_view value, ParsedFlags& parsed) {
  const Status applied = flag.apply(value, parsed);
  return applied ? applied : fail("{}: {}", flag.name, applied.error().message);
}

Status apply_arguments(const SplitArguments& given, const Flag* operand, const FlagList& flags,
                       ParsedFlags& parsed) {
  const std::size_t most_operands = operand != nullptr ? 1 : 0;
  if (!given.unknown_flag.empty() || given.operands.size() > most_operands) {
    std::vector<std::string_view> names;
    std::ranges::transform(flags, std::back_inserter(names), &Flag::name);
    return fail("{} does not take {}; it takes {}", parsed.options.command,
                excerpt(given.unknown_flag.empty() ? given.operands.back() : given.unknown_flag),
                join(names, ", "));
  }
  Status status = given.status;
  for (const auto& [position, value] : given.flags) {
    status = status ? apply_flag(*flags.at(position), value, parsed) : status;
  }
  if (!status || operand == nullptr) {
    return status;
  }
  if (given.operands.empty()) {
    return operand->is_required() ? fail("{} is required", operand->name) : status;
  }
  return apply_flag(*operand, given.operands.front(), parsed);
}

// The kubelet's flags may hold secrets, and findings are widely read.
std::vector<std::string> flags_to_repeat(std::string_view command, const SplitArguments& given,
                                         const FlagList& flags) {
  const CommandInfo places{.flags = {kNodeFlags, kKubeletFlags, kSourceFlags}};
  std::vector<std::string> repeated;
  for (const auto& [position, value] : given.flags) {
    const Flag& flag = *flags.at(position);
    if (flag.is_for(places) && flag.is_for(*command_named(command)) &&
        flag.name != "--kubelet.flags") {
      repeated.push_back(fmt::format("{}={}", flag.name, value));
    }
  }
  return repeated;
}

// The chart names the agent's pod as NAMESPACE/NAME.
Installation installation_of(const HostPaths& paths) {
  const std::string pod = environment("CPUWARDEN_POD");
  if (const auto name = split(pod, '/'); name.size() == 2) {
    return {.program = {"kubectl", "-n", std::string(name[0]), "exec", std::string(name[1]), "-c",
                        "cpuwarden", "--", "cpuwarden"},
            .is_in_a_pod = true,
            .may_write_cgroups = may_write(hierarchy_of("cpuset", paths).front()).has_value(),
            .may_write_addresses = may_write(paths.cni_networks).has_value()};
  }
  const std::string_view program = program_invocation_name;
  return {.program = {std::string(program.starts_with("/usr/bin/") ? "cpuwarden" : program)}};
}

}  // namespace

const CommandInfo* command_named(std::string_view name) {
  const auto found = std::ranges::find(all_commands(), name, &CommandInfo::name);
  return found == all_commands().end() ? nullptr : &*found;
}

std::expected<Options, EarlyExit> parse_command_line(const std::vector<std::string>& arguments) {
  const std::string first = arguments.empty() ? "" : arguments.front();
  const CommandInfo* command = command_named(first);
  if (command == nullptr) {
    return answer_without_command(first);
  }
  const Flag* operand = nullptr;
  FlagList flags;
  std::vector<FlagSyntax> syntax;
  for (const Flag& flag : all_flags()) {
    if (flag.is_for(*command) && flag.is_positional()) {
      operand = &flag;
    } else if (flag.is_for(*command)) {
      flags.push_back(&flag);
      syntax.push_back(
          {.name = std::string(flag.name.substr(2)), .takes_value = !flag.value_name.empty()});
    }
  }
  const SplitArguments given = split_arguments(syntax, {arguments.begin() + 1, arguments.end()});
  if (given.wants_version) {
    return answer_without_command("--version");
  }
  if (given.wants_help) {
    return std::unexpected(EarlyExit{kExitOk, command_help(*command, operand, flags)});
  }
  ParsedFlags parsed;
  parsed.options.command = command->name;
  const Status applied = apply_arguments(given, operand, flags, parsed);
  auto options = applied ? finish(std::move(parsed)) : propagate(applied);
  if (!options) {
    return wrong_call(options.error().message, command->name);
  }
  Installation& installation = options->settings.installation = installation_of(options->paths);
  installation.fix_flags = flags_to_repeat("fix", given, flags);
  installation.revert_flags = flags_to_repeat("revert", given, flags);
  return std::move(*options);
}

}  // namespace cpuwarden
