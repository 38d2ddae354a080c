// Prints the completion script for bash, from the tables that the command line is parsed by.
#include "agent/base/text.h"
#include "agent/cli/commands.h"
#include "agent/io/output.h"

namespace cpuwarden {
namespace {

// A flag with a closed set of values lists them when it refuses one.
std::string choices_of(const Flag& flag) {
  constexpr std::string_view kLead = " is not one of ";
  ParsedFlags draft;
  const Status refused = flag.apply("?", draft);
  const std::size_t lead = refused ? std::string::npos : refused.error().message.find(kLead);
  if (lead == std::string::npos) {
    return {};
  }
  std::string choices = refused.error().message.substr(lead + kLead.size());
  std::erase(choices, ',');
  return choices;
}

// What compgen needs to offer its values.
std::string values_of(const Flag& flag) {
  if (flag.value_name == "FOLDER") {
    return "-d";
  }
  if (flag.value_name == "FILE" || flag.value_name == "PATH") {
    return "-f";
  }
  return fmt::format("-W '{}'", choices_of(flag));
}

std::string completion_script() {
  std::string values;
  for (const Flag& flag : all_flags()) {
    if (!flag.is_positional() && !flag.value_name.empty()) {
      values += fmt::format("    *' {}') offer=({}) ;;\n", flag.name, values_of(flag));
    }
  }
  std::string commands;
  std::string flags;
  for (const CommandInfo& command : all_commands()) {
    std::string names = "--help";
    std::string positional;
    for (const Flag& flag : all_flags()) {
      if (flag.is_for(command) && !flag.is_positional()) {
        names += fmt::format(" {}", flag.name);
      } else if (flag.is_for(command) && flag.value_name == "FILE") {
        positional = " -f";
      }
    }
    commands += fmt::format("{} ", command.name);
    flags += fmt::format("    '{} '*) offer=(-W '{}'{}) ;;\n", command.name, names, positional);
  }
  return fmt::format(R"sh(# shellcheck shell=bash
_cpuwarden() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} earlier='' offer match
  if [[ $word == = ]]; then word=''; elif [[ $before == = ]]; then before=${{COMP_WORDS[COMP_CWORD - 2]}}; fi
  case $( ((COMP_CWORD == 1)) || echo "${{COMP_WORDS[1]}} $before") in
{}{}    *) offer=(-W '{}--help --version') ;;
  esac
  if [[ ${{offer[0]}} == -W && $word == *,* ]]; then earlier=${{word%,*}}, word=${{word##*,}}; fi
  COMPREPLY=()
  while IFS= read -r match; do COMPREPLY+=("$earlier$match"); done < <(compgen "${{offer[@]}}" -- "$word")
}}
complete -o filenames -F _cpuwarden cpuwarden
)sh",
                     values, flags, commands);
}

}  // namespace
}  // namespace cpuwarden

int main() { return cpuwarden::print(cpuwarden::completion_script()) ? 0 : 1; }
