#include "agent/io/json.h"

#include <simdjson.h>

#include <bit>

#include "agent/base/text.h"

namespace cpuwarden {

namespace dom = simdjson::dom;

struct JsonAccess {
  static Json wrap(dom::element element) {
    Json json;
    json.element_ = std::bit_cast<decltype(json.element_)>(element);
    json.present_ = !element.is_null();
    return json;
  }

  template <typename T>
  static std::optional<T> get(const Json& json) {
    T value{};
    if (!json.present_ || element(json).get(value) != simdjson::SUCCESS) {
      return std::nullopt;
    }
    return value;
  }

  static dom::element element(const Json& json) {
    return std::bit_cast<dom::element>(json.element_);
  }
};

Json Json::operator[](std::string_view key) const {
  dom::element member;
  if (!present_ || JsonAccess::element(*this).at_key(key).get(member) != simdjson::SUCCESS) {
    return {};
  }
  return JsonAccess::wrap(member);
}

bool Json::is_object() const { return present_ && JsonAccess::element(*this).is_object(); }
bool Json::is_array() const { return present_ && JsonAccess::element(*this).is_array(); }
bool Json::is_string() const { return present_ && JsonAccess::element(*this).is_string(); }

std::string Json::text() const {
  if (const auto value = JsonAccess::get<std::string_view>(*this)) {
    return std::string(*value);
  }
  if (present_ && JsonAccess::element(*this).type() == dom::element_type::DOUBLE) {
    return fmt::format("{}", JsonAccess::get<double>(*this).value_or(0));
  }
  return !present_ || is_object() || is_array() ? "" : dump();
}

std::optional<std::int64_t> Json::integer() const { return JsonAccess::get<std::int64_t>(*this); }

std::optional<double> Json::number() const { return JsonAccess::get<double>(*this); }

std::optional<bool> Json::boolean() const { return JsonAccess::get<bool>(*this); }

std::vector<Json> Json::items() const {
  std::vector<Json> all;
  if (const auto array = JsonAccess::get<dom::array>(*this)) {
    all.reserve(array->size());
    for (const dom::element item : *array) {
      all.push_back(JsonAccess::wrap(item));
    }
  }
  return all;
}

std::vector<std::pair<std::string_view, Json>> Json::members() const {
  std::vector<std::pair<std::string_view, Json>> all;
  if (const auto object = JsonAccess::get<dom::object>(*this)) {
    all.reserve(object->size());
    for (const auto [key, value] : *object) {
      all.emplace_back(key, JsonAccess::wrap(value));
    }
  }
  return all;
}

std::string Json::dump() const {
  return present_ ? simdjson::minify(JsonAccess::element(*this)) : "null";
}

std::string too_deep() {
  return fmt::format("nested deeper than the limit of {} levels", kMostNesting);
}

std::string too_many_documents() {
  return fmt::format("more than the limit of {} documents", kMostDocuments);
}

Result<Document> Document::parse(std::string_view text) {
  if (trim(text).empty()) {
    return fail("it is empty");
  }
  auto storage = std::make_shared<dom::document>();
  dom::parser parser;
  dom::element root;
  simdjson::error_code error = parser.allocate(text.size(), kMostNesting);
  if (error == simdjson::SUCCESS) {
    error = parser.parse_into_document(*storage, text.data(), text.size()).get(root);
  }
  if (error == simdjson::DEPTH_ERROR) {
    return fail("it is {}", too_deep());
  }
  if (error != simdjson::SUCCESS) {
    return fail("it is not valid JSON ({})", error == simdjson::UTF8_ERROR
                                                 ? "not UTF-8"
                                                 : "cut short, or a character is out of place");
  }
  Document document;
  document.root_ = JsonAccess::wrap(root);
  document.storage_ = std::move(storage);
  return document;
}

}  // namespace cpuwarden
