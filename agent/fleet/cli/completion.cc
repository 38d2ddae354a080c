#include "agent/fleet/cli/completion.h"

#include <algorithm>

#include "agent/base/text.h"
#include "agent/fleet/cli/command_line.h"

namespace cpuwarden {
namespace {

using Candidates = std::vector<std::string>;

constexpr Duration kCompletionTimeout = 3s;
// Cobra's directives.
constexpr std::string_view kOfferFiles = ":0\n";
constexpr std::string_view kOfferNoFiles = ":4\n";

const FleetFlag* flag_awaiting_value(std::string_view word) {
  const auto found = std::ranges::find_if(fleet_flags(), [&](const FleetFlag& flag) {
    return flag.kind != ValueKind::kNone &&
           (word == fmt::format("--{}", flag.name) || word == fmt::format("-{}", flag.letter));
  });
  return found == fleet_flags().end() ? nullptr : &*found;
}

Candidates names_of_kind(ValueKind kind, FleetOptions options) {
  if (kind == ValueKind::kContext) {
    const auto kubeconfig = load_kubeconfig(options);
    return kubeconfig ? kubeconfig->context_names() : Candidates{};
  }
  const std::map<ValueKind, std::string> resources = {{ValueKind::kNamespace, "namespaces"},
                                                      {ValueKind::kNode, "nodes"},
                                                      {ValueKind::kPod, "pods"},
                                                      {ValueKind::kPodOrNone, "pods"}};
  auto context = resources.contains(kind) ? load_context(options) : fail("it is free text");
  if (!context) {
    return {};
  }
  options.limits.timeout = kCompletionTimeout;
  FleetSession session(std::move(options), *context);
  return object_names(session.api(), resources.at(kind), session.pod_namespace());
}

Candidates flag_values(const FleetFlag& flag, const FleetOptions& options) {
  if (!flag.value_name.contains('|')) {
    return names_of_kind(flag.kind, options);
  }
  const auto choices = split(flag.value_name, '|');
  return {choices.begin(), choices.end()};
}

// A tab sets off the description.
Candidates next_words(const FleetCall& call, bool wants_flag) {
  Candidates candidates;
  if (wants_flag) {
    for (const FleetFlag& flag : fleet_flags()) {
      if (call.command != nullptr ? flag.is_for(*call.command) : flag.is_common()) {
        candidates.push_back(fmt::format("--{}\t{}", flag.name, flag.help));
      }
    }
  } else if (call.command == nullptr) {
    for (const FleetCommand& command : fleet_commands()) {
      candidates.push_back(fmt::format("{}\t{}", command.name, command.summary));
    }
  } else if (call.operands.empty()) {
    candidates = names_of_kind(call.command->operand, call.options);
  }
  return candidates;
}

}  // namespace

std::string fleet_completions(std::vector<std::string> typed) {
  std::string word = typed.empty() ? "" : typed.back();
  typed.resize(std::max<std::size_t>(typed.size(), 1) - 1);
  if (const std::size_t sign = word.find('='); word.starts_with('-') && sign != std::string::npos) {
    typed.push_back(word.substr(0, sign));
    word.erase(0, sign + 1);
  }
  const FleetFlag* flag = typed.empty() ? nullptr : flag_awaiting_value(typed.back());
  if (flag != nullptr && flag->kind == ValueKind::kFile) {
    return std::string(kOfferFiles);
  }
  const FleetCall call = parse_fleet_call(typed);
  std::string text;
  for (const std::string& candidate : flag != nullptr ? flag_values(*flag, call.options)
                                                      : next_words(call, word.starts_with('-'))) {
    const std::string_view name = split(candidate, '\t').front();
    if (name.starts_with(word) && printable(name) == name) {
      text += candidate + '\n';
    }
  }
  return text.append(kOfferNoFiles);
}

}  // namespace cpuwarden
