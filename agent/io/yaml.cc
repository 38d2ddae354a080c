#include "agent/io/yaml.h"

#include <yaml.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>

#include "agent/base/lookup.h"
#include "agent/base/text.h"
#include "agent/io/file.h"
#include "agent/io/json.h"
#include "agent/io/json_writer.h"

namespace cpuwarden {
namespace {

constexpr std::size_t kMostAliasBytes = 32 * kMebibyte;
constexpr std::string_view kMergeKey = "<<";

std::string as_text(const yaml_char_t* text) {
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

// Floats stay text, which keeps quantities exact.
std::string plain_scalar(const std::string& text) {
  static const std::map<std::string_view, std::string> kWords = {
      {"true", "true"},   {"True", "true"},   {"TRUE", "true"}, {"false", "false"},
      {"False", "false"}, {"FALSE", "false"}, {"null", "null"}, {"Null", "null"},
      {"NULL", "null"},   {"~", "null"},      {"", "null"}};
  if (const std::string* json = find_in(kWords, text)) {
    return *json;
  }
  const auto number = parse_number<std::int64_t>(text);
  return number && std::to_string(*number) == text ? text : json_string(text);
}

// Builds JSON from the parser's events, so that no tree of the whole file is held in memory.
class Converter {
 public:
  explicit Converter(RepeatedKeys repeated_keys) : repeated_keys_(repeated_keys) {}

  Status take(const yaml_event_t& event) {
    const auto& data = event.data;
    switch (event.type) {
      case YAML_DOCUMENT_START_EVENT:
        anchors_.clear();
        return ++document_count_ > kMostDocuments ? fail("{}", too_many_documents()) : Status{};
      case YAML_SCALAR_EVENT: {
        const std::string value(reinterpret_cast<const char*>(data.scalar.value),
                                data.scalar.length);
        return add(as_text(data.scalar.anchor),
                   data.scalar.plain_implicit != 0 ? plain_scalar(value) : json_string(value),
                   value);
      }
      case YAML_ALIAS_EVENT:
        return add_alias(as_text(data.alias.anchor));
      case YAML_SEQUENCE_START_EVENT:
        return open({.anchor = as_text(data.sequence_start.anchor), .items = JsonArray()});
      case YAML_MAPPING_START_EVENT:
        return open({.anchor = as_text(data.mapping_start.anchor)});
      case YAML_SEQUENCE_END_EVENT:
      case YAML_MAPPING_END_EVENT:
        return close();
      default:
        return {};
    }
  }

  std::vector<std::string> take_documents() { return std::move(documents_); }

 private:
  struct Collection {
    std::string anchor;
    std::optional<JsonArray> items;                            // unset for a map
    std::vector<std::pair<std::string, std::string>> members;  // each value as JSON
    std::map<std::string, std::size_t, std::less<>> places;    // in `members`, by key
    std::optional<std::string> key;                            // a key that waits for its value
    std::vector<std::string> merges;
  };

  struct Anchored {
    std::string json;
    std::string as_key;
  };

  Status count_alias_bytes(const std::string& json) {
    alias_bytes_ += json.size();
    return alias_bytes_ > kMostAliasBytes
               ? fail("aliases expand past the limit of {} MiB", kMostAliasBytes / kMebibyte)
               : Status{};
  }

  Status add_alias(const std::string& anchor) {
    const Anchored* value = find_in(anchors_, anchor);
    if (value == nullptr) {
      return fail("the anchor {} is not defined before this alias, or contains it",
                  excerpt(anchor));
    }
    const Status counted = count_alias_bytes(value->json);
    return counted ? add("", value->json, value->as_key) : counted;
  }

  Status open(Collection collection) {
    stack_.push_back(std::move(collection));
    return std::ssize(stack_) >= kMostNesting ? fail("{}", too_deep()) : Status{};
  }

  Status close() {
    Collection done = std::move(stack_.back());
    stack_.pop_back();
    for (const std::string& json : done.merges) {
      const auto merged = Document::parse(json);
      if (!merged) {
        return propagate(merged);
      }
      merge(merged->root(), done);
    }
    JsonObject object;
    for (auto& [key, json] : done.members) {
      object.raw(key, std::move(json));
    }
    return add(done.anchor, done.items ? std::move(*done.items).str() : object.str(), "?");
  }

  static void merge(Json maps, Collection& into) {
    for (const Json map : maps.is_array() ? maps.items() : std::vector{maps}) {
      for (const auto& [key, value] : map.members()) {
        if (into.places.emplace(key, into.members.size()).second) {
          into.members.emplace_back(key, value.dump());
        }
      }
    }
  }

  Status add(const std::string& anchor, std::string json, const std::string& as_key) {
    if (!anchor.empty()) {
      anchors_[anchor] = {json, as_key};
      if (Status counted = count_alias_bytes(json); !counted) {
        return counted;
      }
    }
    if (stack_.empty()) {
      if (json != "null") {
        documents_.push_back(std::move(json));
      }
      return {};
    }
    Collection& parent = stack_.back();
    if (parent.items) {
      parent.items->add(json);
    } else if (const auto key = std::exchange(parent.key, std::nullopt); !key) {
      parent.key = as_key;
      if (repeated_keys_ == RepeatedKeys::kRefused && parent.places.contains(as_key)) {
        return fail("the key {} appears twice; documents need --- between them",
                    json_string(as_key).substr(0, 60));
      }
    } else if (*key == kMergeKey) {
      parent.merges.push_back(std::move(json));
    } else if (const auto [place, is_new] = parent.places.emplace(*key, parent.members.size());
               is_new) {
      parent.members.emplace_back(*key, std::move(json));
    } else {
      parent.members[place->second].second = std::move(json);
    }
    return {};
  }

  RepeatedKeys repeated_keys_;
  std::vector<Collection> stack_;
  std::map<std::string, Anchored> anchors_;
  std::size_t alias_bytes_ = 0;
  std::size_t document_count_ = 0;
  std::vector<std::string> documents_;
};

// Editors leave tabs on empty lines and before comments, where YAML forbids them.
std::string without_tabs_on_blank_lines(std::string text) {
  for (std::size_t start = 0; start < text.size();
       start = std::min(text.find('\n', start), text.size()) + 1) {
    const std::size_t end = std::min(text.find_first_not_of(" \t", start), text.size());
    if (end == text.size() || std::string_view("#\r\n").contains(text[end])) {
      std::replace(&text[start], &text[end], '\t', ' ');
    }
  }
  return text;
}

// For faults that can't be seen in an editor. The parser may notice one a line late.
std::string_view remedy_near(std::string_view text, int line) {
  for (int passed = 1; passed < line && text.contains('\n'); ++passed) {
    text.remove_prefix(text.find('\n') + 1);
  }
  const auto lines = split(text.substr(0, kMebibyte), '\n');
  for (int i = 0; i <= std::min(line, 1) && i < std::ssize(lines); ++i) {
    if (lines[i].substr(0, lines[i].find_first_not_of(" \t")).contains('\t')) {
      return "indent with spaces, not tabs";
    }
    if (lines[i].contains("\xC2\xA0")) {
      return "replace the no-break space near it with a plain one";
    }
  }
  return "correct the YAML or JSON there";
}

}  // namespace

Result<std::vector<std::string>> yaml_to_json(std::string_view text, RepeatedKeys repeated_keys) {
  const std::string valid = without_tabs_on_blank_lines(valid_utf8(text));
  yaml_parser_t parser;
  yaml_parser_initialize(&parser);
  const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> owner(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(valid.data()),
                               valid.size());
  const auto error_at = [&](std::size_t line, std::string_view problem) {
    return fail("line {}: {}; {}", line + 1, problem, remedy_near(valid, static_cast<int>(line)));
  };
  Converter converter(repeated_keys);
  for (yaml_event_t event; yaml_parser_parse(&parser, &event) != 0;) {
    const std::unique_ptr<yaml_event_t, void (*)(yaml_event_t*)> event_owner(&event,
                                                                             yaml_event_delete);
    if (event.type == YAML_STREAM_END_EVENT) {
      return converter.take_documents();
    }
    if (const Status taken = converter.take(event); !taken) {
      return error_at(event.start_mark.line, taken.error().message);
    }
  }
  // For a character that YAML forbids, libyaml gives only an offset. At the end of a text without
  // a final newline, it counts one line too many.
  const bool has_line = parser.error != YAML_READER_ERROR;
  const std::string_view read =
      std::string_view(valid).substr(0, has_line ? valid.size() : parser.problem_offset);
  const std::size_t last_line = std::ranges::count(read, '\n');
  const std::size_t line = has_line ? std::min(parser.problem_mark.line, last_line) : last_line;
  return error_at(line, parser.problem != nullptr ? parser.problem : "out of memory");
}

}  // namespace cpuwarden
