#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "agent/base/cpu_set.h"
#include "agent/findings/remedy.h"
#include "agent/findings/remedy_catalog.h"

namespace cpuwarden {

// A name that is not in the catalog does not compile.
struct RemedyName {
  RemedyName() = default;
  consteval RemedyName(const char* name)  // NOLINT(google-explicit-constructor)
      : form(&kRemedyForms.at(std::ranges::find(kRemedyForms, name, &RemedyForm::name) -
                              kRemedyForms.begin())) {}

  const RemedyForm* form = nullptr;
};

struct RemedyArgument {
  RemedyArgument(std::string_view key, std::vector<std::string> list)
      : name(key), words(std::move(list)) {}
  RemedyArgument(std::string_view key, std::string_view word)
      : name(key), words(word.empty() ? 0 : 1, std::string(word)) {}
  RemedyArgument(std::string_view key, const CpuSet& cpus) : RemedyArgument(key, cpus.str()) {}

  std::string_view name;
  std::vector<std::string> words;  // each is quoted for the shell; none if it is not known
};

using RemedyArguments = std::vector<RemedyArgument>;

Remedy remedy(RemedyName name, const RemedyArguments& arguments = {});
// The command and its undo are repeated for each target.
Remedy remedy_for_each(RemedyName name, const std::vector<RemedyArguments>& targets,
                       const RemedyArguments& shared);
// Puts a sentence before the summary.
Remedy because(std::string_view reason, Remedy then);
// Replaces each {name} of a form's text.
std::string fill_in(std::string_view text,
                    const std::function<std::string(std::string_view)>& value_of);
// For a shell's loop.
std::vector<std::string> each_of(const CpuSet& cpus);

}  // namespace cpuwarden
