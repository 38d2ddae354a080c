#include "agent/io/json_writer.h"

#include "agent/base/text.h"
#include "agent/io/rapidjson_writer.h"

namespace cpuwarden {

std::string json_string(std::string_view text) {
  StringOutput output;
  RapidWriter(output).String(text.empty() ? "" : text.data(), text.size());
  return printable(output.text);  // printable() escapes as JSON does
}

struct JsonArray::Writer {
  StringOutput output;
  RapidWriter json{output};
};

JsonArray::JsonArray() : writer_(std::make_unique<Writer>()) { writer_->json.StartArray(); }
JsonArray::JsonArray(JsonArray&& other) noexcept = default;
JsonArray::~JsonArray() = default;

void JsonArray::add(std::string_view json) {
  writer_->json.RawValue(json.data(), json.size(), rapidjson::kObjectType);
}

std::string JsonArray::str() && {
  writer_->json.EndArray();
  return std::move(writer_->output.text);
}

std::string json_array(const std::vector<std::string>& items) {
  JsonArray array;
  for (const std::string& item : items) {
    array.add(item);
  }
  return std::move(array).str();
}

JsonObject& JsonObject::raw(std::string_view key, std::string json) {
  members_.emplace_back(json_string(key), std::move(json));
  return *this;
}

JsonObject& JsonObject::seconds(std::string_view key, Duration value) {
  return raw(key, fmt::format("{}", to_seconds(value)));
}

std::string JsonObject::str() const {
  // Growing would copy a cluster's report, which runs to megabytes. There is room for a newline.
  std::size_t size = std::string_view("{}\n").size();
  for (const auto& [key, value] : members_) {
    size += key.size() + value.size() + 2;
  }
  StringOutput output;
  output.text.reserve(size);
  RapidWriter writer(output);
  writer.StartObject();
  for (const auto& [key, value] : members_) {
    writer.RawValue(key.data(), key.size(), rapidjson::kStringType);
    writer.RawValue(value.data(), value.size(), rapidjson::kObjectType);
  }
  writer.EndObject();
  return std::move(output.text);
}

}  // namespace cpuwarden
