#include "agent/io/documents.h"

#include <iconv.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>

#include "agent/base/text.h"
#include "agent/io/rapidjson_writer.h"
#include "agent/io/yaml.h"

namespace cpuwarden {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

// These formats start with an ASCII character, so a zero byte shows UTF-16 even without a
// byte-order mark.
const char* utf16_variant(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[0] != 0 && bytes[1] == 0)) {
    return "UTF-16LE";
  }
  if (bytes.starts_with("\xFE\xFF") || (bytes.size() > 1 && bytes[0] == 0 && bytes[1] != 0)) {
    return "UTF-16BE";
  }
  return nullptr;
}

Result<std::string> from_utf16(std::string bytes, const char* variant) {
  iconv_t converter = iconv_open("UTF-8", variant);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    return fail("it is {}, which this system can't convert; save it as UTF-8", variant);
  }
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) {
    return fail("it is damaged {}; save it again as UTF-8", variant);
  }
  text.resize(text.size() - out_left);
  return text;
}

// Copies JSON without its comments, and stops the parser at the limit on nesting.
class NestingLimiter : public RapidWriter {
 public:
  using RapidWriter::RapidWriter;

  // NOLINTBEGIN(readability-identifier-naming): RapidJSON fixes these names
  bool StartObject() { return has_room() && RapidWriter::StartObject(); }
  bool StartArray() { return has_room() && RapidWriter::StartArray(); }
  // NOLINTEND(readability-identifier-naming)

 private:
  [[nodiscard]] bool has_room() const {
    return level_stack_.GetSize() < kMostNesting * sizeof(Level);
  }
};

// Several JSON values in a row, as `kubectl get -o json >>file` leaves them. Empty if the text is
// not JSON.
Result<std::vector<std::string>> split_json_sequence(std::string_view text) {
  rapidjson::MemoryStream input(text.data(), text.size());
  rapidjson::Reader reader;
  std::vector<std::string> values;
  while (values.size() <= kMostDocuments) {
    StringOutput output;
    NestingLimiter copier(output);
    switch (reader.Parse < rapidjson::kParseStopWhenDoneFlag |
            rapidjson::kParseCommentsFlag > (input, copier).Code()) {
      case rapidjson::kParseErrorNone:
        values.push_back(std::move(output.text));
        break;
      case rapidjson::kParseErrorDocumentEmpty:
        return values;
      case rapidjson::kParseErrorTermination:
        return fail("it is {}; check that it is the right file", too_deep());
      default:
        return {};
    }
  }
  return fail("it has {}; split it", too_many_documents());
}

Result<std::vector<Document>> parse_each(const std::vector<std::string>& texts) {
  std::vector<Document> documents;
  for (const std::string& text : texts) {
    auto document = Document::parse(text);
    if (!document) {
      return propagate(document);
    }
    documents.push_back(std::move(*document));
  }
  return documents;
}

// Empty if the text is not JSON. It fails only past a limit.
Result<std::vector<Document>> parse_json_sequence(std::string_view text) {
  const auto objects = split_json_sequence(text);
  if (!objects) {
    return propagate(objects);
  }
  return parse_each(*objects).value_or(std::vector<Document>{});
}

}  // namespace

Result<std::vector<Document>> parse_documents(std::string_view bytes, RepeatedKeys repeated_keys) {
  Result<std::string> converted;
  if (const char* variant = utf16_variant(bytes)) {
    converted = from_utf16(std::string(bytes), variant);
    if (!converted) {
      return propagate(converted);
    }
    bytes = *converted;
  }
  while (strip_prefix(bytes, kUtf8Mark)) {
  }
  if (bytes.contains('\0')) {
    return fail("it is binary, not YAML or JSON; unpack it, or save it as UTF-8");
  }
  if (trim(bytes).starts_with('{') || trim(bytes).starts_with('/')) {
    auto documents = parse_json_sequence(bytes);
    if (!documents || !documents->empty()) {
      return documents;
    }
  }
  const auto as_json = yaml_to_json(bytes, repeated_keys);
  return as_json ? parse_each(*as_json) : propagate(as_json);
}

Result<std::vector<Document>> read_documents(const std::string& path, std::size_t limit) {
  const auto bytes = read_file(path, limit);
  if (!bytes) {
    return propagate(bytes);
  }
  auto documents = parse_documents(*bytes);
  return documents ? std::move(documents) : fail("{}: {}", path, documents.error().message);
}

}  // namespace cpuwarden
