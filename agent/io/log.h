// Structured logs on standard error.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cpuwarden::log {

// Fields with an empty value are left out.
using Fields = std::vector<std::pair<std::string_view, std::string>>;

void configure(const std::string& level, bool json);

void debug(std::string_view message, const Fields& fields = {});
void info(std::string_view message, const Fields& fields = {});
void warn(std::string_view message, const Fields& fields = {});
void error(std::string_view message, const Fields& fields = {});

}  // namespace cpuwarden::log
