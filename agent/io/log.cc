#include "agent/io/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "agent/base/time.h"
#include "agent/io/json_writer.h"

namespace cpuwarden::log {
namespace {

struct Output {
  Output() { logger.set_pattern("%v"); }

  spdlog::logger logger{"cpuwarden", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  bool json = false;
};

Output& output() {
  static Output instance;
  return instance;
}

std::string logfmt_value(const std::string& value) {
  const std::string quoted = json_string(value);
  const bool plain =
      quoted.size() == value.size() + 2 && value.find_first_of(" =") == std::string::npos;
  return plain ? value : quoted;
}

void write(spdlog::level::level_enum level, const char* name, std::string_view message,
           const Fields& details) {
  if (!output().logger.should_log(level)) {
    return;
  }
  Fields fields = {{"time", rfc3339(std::chrono::system_clock::now(), 3)},
                   {"level", name},
                   {"msg", std::string(message)}};
  fields.insert(fields.end(), details.begin(), details.end());
  JsonObject json;
  std::string line;
  for (const auto& [key, value] : fields) {
    if (output().json) {
      json.text_if_set(key, value);
    } else if (!value.empty()) {
      line.append(line.empty() ? "" : " ").append(key).append("=").append(logfmt_value(value));
    }
  }
  output().logger.log(level, spdlog::string_view_t(output().json ? json.str() : line));
}

}  // namespace

void configure(const std::string& level, bool json) {
  output().logger.set_level(spdlog::level::from_str(level));
  output().json = json;
}

void debug(std::string_view message, const Fields& fields) {
  write(spdlog::level::debug, "debug", message, fields);
}
void info(std::string_view message, const Fields& fields) {
  write(spdlog::level::info, "info", message, fields);
}
void warn(std::string_view message, const Fields& fields) {
  write(spdlog::level::warn, "warn", message, fields);
}
void error(std::string_view message, const Fields& fields) {
  write(spdlog::level::err, "error", message, fields);
}

}  // namespace cpuwarden::log
