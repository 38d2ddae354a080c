#include "agent/io/yaml_writer.h"

#include <yaml.h>

#include <algorithm>
#include <set>

namespace cpuwarden {
namespace {

// Any other text is quoted, so that no reader takes it for a number, a date or a boolean.
bool is_plain_word(std::string_view text) {
  static const std::set<std::string_view> kReserved = {"y",   "n",    "yes",   "no",  "on",
                                                       "off", "true", "false", "null"};
  const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  return !text.empty() && is_letter(text.front()) && !kReserved.contains(text) &&
         std::ranges::all_of(text, [&](char c) {
           return is_letter(c) || std::string_view("0123456789_-./").contains(c);
         });
}

int add_yaml_scalar(yaml_document_t& document, std::string_view text, bool is_plain) {
  return yaml_document_add_scalar(
      &document, nullptr, reinterpret_cast<const yaml_char_t*>(text.data()),
      static_cast<int>(text.size()),
      is_plain ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE);
}

int add_yaml_node(yaml_document_t& document, Json json) {
  if (json.is_object()) {
    const int map = yaml_document_add_mapping(&document, nullptr, YAML_BLOCK_MAPPING_STYLE);
    for (const auto& [name, value] : json.members()) {
      const int key = add_yaml_scalar(document, name, is_plain_word(name));
      yaml_document_append_mapping_pair(&document, map, key, add_yaml_node(document, value));
    }
    return map;
  }
  if (json.is_array()) {
    const int list = yaml_document_add_sequence(&document, nullptr, YAML_BLOCK_SEQUENCE_STYLE);
    for (const Json item : json.items()) {
      yaml_document_append_sequence_item(&document, list, add_yaml_node(document, item));
    }
    return list;
  }
  const std::string text = json ? json.text() : "null";
  return add_yaml_scalar(document, text, !json.is_string() || is_plain_word(text));
}

}  // namespace

std::string to_yaml(Json json) {
  yaml_document_t document;
  yaml_document_initialize(&document, nullptr, nullptr, nullptr, 1, 1);
  add_yaml_node(document, json);

  std::string text;
  yaml_emitter_t emitter;
  yaml_emitter_initialize(&emitter);
  yaml_emitter_set_width(&emitter, -1);
  yaml_emitter_set_output(
      &emitter,
      [](void* out, unsigned char* bytes, std::size_t size) {  // NOLINT(*-non-const-parameter)
        static_cast<std::string*>(out)->append(bytes, bytes + size);
        return 1;
      },
      &text);
  yaml_emitter_dump(&emitter, &document);  // which also frees the document
  yaml_emitter_delete(&emitter);
  return text;
}

}  // namespace cpuwarden
