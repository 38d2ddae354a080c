#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include "agent/base/time.h"

namespace cpuwarden {

// Valid JSON whatever the bytes, and safe to print on a terminal.
std::string json_string(std::string_view text);

// Keeps its items as text, since a cluster's report runs to megabytes.
class JsonArray {
 public:
  JsonArray();
  JsonArray(JsonArray&& other) noexcept;
  ~JsonArray();

  // The item is JSON already.
  void add(std::string_view json);
  [[nodiscard]] std::string str() &&;

 private:
  struct Writer;
  std::unique_ptr<Writer> writer_;
};

std::string json_array(const std::vector<std::string>& items);

class JsonObject {
 public:
  JsonObject& text(std::string_view key, std::string_view value) {
    return raw(key, json_string(value));
  }
  JsonObject& text_if_set(std::string_view key, std::string_view value) {
    return value.empty() ? *this : text(key, value);
  }
  JsonObject& number(std::string_view key, std::int64_t value) {
    return raw(key, std::to_string(value));
  }
  JsonObject& seconds(std::string_view key, Duration value);
  JsonObject& flag(std::string_view key, bool value) { return raw(key, value ? "true" : "false"); }
  JsonObject& object(std::string_view key, const JsonObject& value) {
    return raw(key, value.str());
  }
  // The value is JSON already.
  JsonObject& raw(std::string_view key, std::string json);
  template <typename Item>
  JsonObject& objects(std::string_view key, const std::vector<Item>& items,
                      JsonObject (*to_json)(const Item&)) {
    JsonArray array;
    for (const Item& item : items) {
      array.add(to_json(item).str());
    }
    return raw(key, std::move(array).str());
  }

  [[nodiscard]] std::string str() const;

 private:
  std::vector<std::pair<std::string, std::string>> members_;  // both are JSON
};

}  // namespace cpuwarden
