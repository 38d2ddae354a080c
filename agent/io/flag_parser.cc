#include "agent/io/flag_parser.h"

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

  explicit GetoptTables(const std::vector<FlagSyntax>& flags) {
    for (int code = kFirstFlagCode; const FlagSyntax& flag : flags) {
      names.push_back({flag.name.c_str(), flag.takes_value ? required_argument : optional_argument,
                       nullptr, code++});
      letters +=
          flag.letter == 0 ? "" : fmt::format("{}{}", flag.letter, flag.takes_value ? ":" : "");
    }
    names.push_back({});
  }

  // getopt_long takes a prefix for the whole name, so a typo could turn on a correction.
  [[nodiscard]] bool is_abbreviation(std::string_view word) const {
    return strip_prefix(word, "--") && std::ranges::none_of(names, [&](const option& one) {
             return one.name != nullptr && split(word, '=').front() == one.name;
           });
  }
};

GivenFlag given_flag(const std::vector<FlagSyntax>& flags, int code, std::string_view value) {
  if (code >= kFirstFlagCode) {
    return {static_cast<std::size_t>(code - kFirstFlagCode), std::string(value)};
  }
  strip_prefix(value, "=");  // kubectl takes -o=json
  return {
      static_cast<std::size_t>(std::ranges::find(flags, code, &FlagSyntax::letter) - flags.begin()),
      std::string(value)};
}

void note_wrong_flag(const std::string& word, bool is_unknown, SplitArguments& call) {
  if (call.status) {
    call.status = fail("{} {}", excerpt(word), is_unknown ? "is not a flag" : "needs a value");
    call.unknown_flag = is_unknown ? word : "";
  }
}

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread so far
SplitArguments split_arguments(const std::vector<FlagSyntax>& flags,
                               std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "cpuwarden");
  std::vector<char*> words(arguments.size() + 1);
  std::ranges::transform(arguments, words.begin(), [](std::string& text) { return text.data(); });
  const int count = static_cast<int>(arguments.size());
  const GetoptTables tables(flags);
  SplitArguments call;
  optind = 0;
  for (int at = 1, code = 0; (code = getopt_long(count, words.data(), tables.letters.c_str(),
                                                 tables.names.data(), nullptr)) != -1;
       at = optind) {
    const std::string& word = arguments.at(at);
    const bool is_unknown = code == '?' || tables.is_abbreviation(word);
    if (code == kOperandCode) {
      call.operands.emplace_back(optarg);
    } else if (is_unknown || code == ':') {
      note_wrong_flag(word, is_unknown, call);
    } else if (code == 'h' || code == kVersionCode) {
      (code == 'h' ? call.wants_help : call.wants_version) = true;
    } else {
      call.flags.push_back(given_flag(flags, code, optarg != nullptr ? optarg : "true"));
    }
  }
  call.operands.insert(call.operands.end(), arguments.begin() + optind, arguments.end());
  return call;
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace cpuwarden
