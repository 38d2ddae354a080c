#include "agent/findings/make_remedy.h"

#include <fmt/format.h>

#include "agent/base/text.h"

namespace cpuwarden {
namespace {

std::vector<std::string> words_of(std::string_view name, const RemedyArguments& arguments) {
  const auto found = std::ranges::find(arguments, name, &RemedyArgument::name);
  return found != arguments.end() ? found->words : std::vector<std::string>();
}

// Empty if an argument is not known.
std::string spell_command(std::string_view form, const RemedyArguments& arguments) {
  bool is_whole = true;
  const std::string command = fill_in(form, [&](std::string_view name) {
    const bool is_optional = strip_suffix(name, "?");
    std::vector<std::string> words = words_of(name, arguments);
    std::ranges::transform(words, words.begin(), shell_word);
    is_whole = is_whole && (is_optional || !words.empty());
    return (is_optional && !words.empty() ? " " : "") + join(words, " ");
  });
  return is_whole ? command : "";
}

}  // namespace

std::string fill_in(std::string_view text,
                    const std::function<std::string(std::string_view)>& value_of) {
  std::string filled;
  for (std::size_t open = 0; (open = text.find('{')) != std::string_view::npos;) {
    const std::size_t close = text.find('}', open);
    filled.append(text.substr(0, open)).append(value_of(text.substr(open + 1, close - open - 1)));
    text.remove_prefix(close + 1);
  }
  return filled.append(text);
}

Remedy remedy(RemedyName name, const RemedyArguments& arguments) {
  return remedy_for_each(name, std::vector<RemedyArguments>(1), arguments);
}

Remedy remedy_for_each(RemedyName name, const std::vector<RemedyArguments>& targets,
                       const RemedyArguments& shared) {
  const RemedyForm& form = *name.form;
  std::vector<std::string> commands;
  std::vector<std::string> undos;
  for (RemedyArguments arguments : targets) {
    arguments.insert(arguments.end(), shared.begin(), shared.end());
    std::string command = spell_command(form.command, arguments);
    std::string undo = spell_command(form.undo, arguments);
    if (!command.empty() && undo.empty() == form.undo.empty()) {  // none without its undo
      commands.push_back(std::move(command));
      undos.push_back(std::move(undo));
    }
  }
  return {
      .name = std::string(form.name),
      .summary = fill_in(form.summary,
                         [&](std::string_view key) { return join(words_of(key, shared), ", "); }),
      .command = join(commands, "; "),
      .undo = form.undo.empty() ? "" : join(undos, "; "),
      .boot_parameter = spell_command(form.boot_parameter, shared),
      .persists = form.persists,
      .is_for_kubectl = !commands.empty() && commands.front().starts_with("kubectl "),
      .needs_login = form.needs_login};
}

Remedy because(std::string_view reason, Remedy then) {
  then.summary = fmt::format("{} {}", reason, then.summary);
  return then;
}

std::vector<std::string> each_of(const CpuSet& cpus) {
  std::vector<std::string> numbers;
  for (const int cpu : cpus) {
    numbers.push_back(std::to_string(cpu));
  }
  return numbers;
}

}  // namespace cpuwarden
