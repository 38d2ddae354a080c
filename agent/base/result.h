#pragma once

#include <fmt/core.h>

#include <expected>
#include <string>
#include <utility>

namespace cpuwarden {

struct Error {
  std::string message;
  int code = 0;  // errno or HTTP status, where there is one

  bool operator==(const Error&) const = default;
};

template <typename T>
using Result = std::expected<T, Error>;
using Status = Result<void>;

template <typename... Args>
[[nodiscard]] std::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(Error{.message = fmt::format(format, std::forward<Args>(args)...)});
}

// Hands another result's error on unchanged.
template <typename T>
[[nodiscard]] std::unexpected<Error> propagate(const Result<T>& failed) {
  return std::unexpected(failed.error());
}

}  // namespace cpuwarden
