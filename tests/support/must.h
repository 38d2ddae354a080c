#pragma once

#include <stdexcept>
#include <string_view>
#include <type_traits>

#include "agent/base/cpu_set.h"
#include "agent/base/result.h"

namespace cpuwarden::test {

template <typename T>
T must(Result<T> result) {
  if (!result) {
    throw std::runtime_error(result.error().message);
  }
  if constexpr (!std::is_void_v<T>) {
    return std::move(*result);
  }
}

// Empty for a success, so that any expectation about the message fails.
template <typename T>
std::string error_of(const Result<T>& result) {
  return result ? "" : result.error().message;
}

inline CpuSet cpus(std::string_view list) { return must(CpuSet::parse(list)); }

}  // namespace cpuwarden::test
