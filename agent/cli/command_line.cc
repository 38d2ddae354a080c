#include "agent/cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "agent/base/text.h"
#include "agent/base/version.h"
#include "agent/cli/flags.h"

namespace cpuwarden {
namespace {

class Help : public CLI::Formatter {
 public:
  Help() {
    column_width(32);
    label("SUBCOMMAND", "COMMAND");
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_name().empty() ? "" : " " + option->get_type_name();
  }
};

void add_flag(const Flag& flag, CLI::App& command, ParsedFlags& parsed) {
  const std::string name(flag.name);
  const auto apply = [&flag, &parsed](std::string_view value) {
    if (const Status status = flag.apply(value, parsed); !status) {
      throw CLI::ValidationError(status.error().message);  // CLI11 puts the flag's name first
    }
  };
  CLI::Option* option = nullptr;
  if (flag.value_name.empty()) {
    option = command.add_flag_function(
        name, [apply](std::int64_t count) { apply(count > 0 ? "true" : "false"); });
  } else {
    option = command.add_option(name)->type_name(std::string(flag.value_name))->each(apply);
    if (flag.is_positional()) {
      option->required(flag.is_required())->type_name("");
    } else {
      option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }
  }
  option->description(std::string(flag.help))->group(std::string(flag.group));
}

std::unexpected<EarlyExit> wrong_call(std::string_view problem, const CLI::App& app) {
  const auto chosen = app.get_subcommands();
  return std::unexpected(EarlyExit{
      kExitUnknown, fmt::format("cpuwarden: {}\nSee 'cpuwarden {}--help'.\n", printable(problem),
                                chosen.empty() ? "" : chosen.front()->get_name() + " ")});
}

std::string describe_unexpected(const std::string& word, const CLI::App& app) {
  const auto chosen = app.get_subcommands();
  std::vector<std::string> choices;
  if (chosen.empty()) {
    for (const CommandInfo& command : all_commands()) {
      choices.emplace_back(command.name);
    }
    return fmt::format("{} is not a command; use {}", excerpt(word), join(choices, ", "));
  }
  for (const CLI::Option* option : chosen.front()->get_options()) {
    choices.push_back(option->get_name());
  }
  return fmt::format("{} does not take {}; it takes {}", chosen.front()->get_name(), excerpt(word),
                     join(choices, ", "));
}

}  // namespace

std::expected<Options, EarlyExit> parse_command_line(const std::vector<std::string>& arguments) {
  ParsedFlags parsed;
  CLI::App app(std::string(kAbout), "cpuwarden");
  app.formatter(std::make_shared<Help>());
  app.set_version_flag("--version", fmt::format("cpuwarden {}", version()), "Print the version");
  app.footer(std::string(kExamples));
  app.require_subcommand(0, 1)->allow_extras();
  for (const CommandInfo& info : all_commands()) {
    CLI::App* command = app.add_subcommand(std::string(info.name), std::string(info.summary));
    command->footer(std::string(info.footer))->group("Commands");
    command->callback([&parsed, &info] { parsed.options.command = info.command; });
    for (const Flag& flag : all_flags()) {
      if (flag.commands.contains(info.command)) {
        add_flag(flag, *command, parsed);
      }
    }
  }

  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    return std::unexpected(EarlyExit{kExitOk, app.help()});
  } catch (const CLI::CallForVersion& call) {
    return std::unexpected(EarlyExit{kExitOk, std::string(call.what()) + '\n'});
  } catch (const CLI::ParseError& error) {
    return wrong_call(error.what(), app);
  }
  if (const auto extras = app.remaining(true); !extras.empty()) {
    return wrong_call(describe_unexpected(extras.front(), app), app);
  }
  if (app.get_subcommands().empty()) {
    return std::unexpected(EarlyExit{kExitUnknown, app.help()});
  }
  auto options = finish(std::move(parsed));
  if (!options) {
    return wrong_call(options.error().message, app);
  }
  return std::move(*options);
}

}  // namespace cpuwarden
