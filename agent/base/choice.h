#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "agent/base/result.h"
#include "agent/base/text.h"

namespace cpuwarden {

// The value's position among the choices, which is also the value of the matching enumerator.
template <typename Range = std::initializer_list<std::string_view>>
Result<int> choice(std::string_view value, const Range& choices) {
  const auto found = std::ranges::find(choices, value);
  if (found == std::ranges::end(choices)) {
    return fail("{} is not one of {}", excerpt(value), join(choices, ", "));
  }
  return static_cast<int>(std::ranges::distance(std::ranges::begin(choices), found));
}

}  // namespace cpuwarden
