#include "agent/io/json_stream.h"

#include <rapidjson/filereadstream.h>
#include <rapidjson/reader.h>

#include <array>
#include <cstdio>

#include "agent/io/file.h"
#include "agent/io/rapidjson_writer.h"

namespace cpuwarden {
namespace {

// Copies what it is given to one of two writers: the list's current item, or the rest.
// NOLINTBEGIN(readability-identifier-naming): RapidJSON fixes these names
class ListSplitter : public rapidjson::BaseReaderHandler<> {
 public:
  ListSplitter(std::string_view list, const std::function<Status(Json)>& visit)
      : list_(list), visit_(visit) {}

  bool Null() { return out().Null(); }
  bool Bool(bool value) { return out().Bool(value); }
  bool RawNumber(const char* text, unsigned size, bool /*copy*/) {
    return out().RawValue(text, size, rapidjson::kNumberType);
  }
  bool String(const char* text, unsigned size, bool /*copy*/) {
    return out().String(text, size) && fits();
  }
  bool Key(const char* text, unsigned size, bool /*copy*/) {
    is_in_list_ = depth_ == 1 ? std::string_view(text, size) == list_ : is_in_list_;
    return out().Key(text, size) && fits();
  }
  bool StartArray() { return descend() && out().StartArray(); }
  bool EndArray(unsigned /*size*/) { return out().EndArray() && ascend(); }
  bool StartObject() { return descend() && out().StartObject(); }
  bool EndObject(unsigned /*size*/) { return out().EndObject() && ascend(); }

  [[nodiscard]] const Status& status() const { return status_; }
  [[nodiscard]] const std::string& rest() const { return rest_.text; }

 private:
  static constexpr int kItemDepth = 3;

  [[nodiscard]] bool is_in_item() const { return is_in_list_ && depth_ >= kItemDepth; }
  RapidWriter& out() { return is_in_item() ? item_writer_ : rest_writer_; }

  bool fits() {
    if (item_.text.size() + rest_.text.size() > kFileLimit) {
      status_ = fail("one entry is over the limit of {} MiB", kFileLimit / kMebibyte);
    }
    return status_.has_value();
  }

  bool descend() {
    if (++depth_ > kMostNesting) {
      status_ = fail("it is {}", too_deep());
    }
    return fits();
  }

  bool ascend() {
    if (is_in_item() && depth_ == kItemDepth) {
      const auto item = Document::parse(std::exchange(item_.text, {}));
      status_ = item ? visit_(item->root()) : propagate(item);
      item_writer_.Reset(item_);
    }
    --depth_;
    return status_.has_value();
  }

  std::string_view list_;
  const std::function<Status(Json)>& visit_;
  StringOutput item_;
  StringOutput rest_;
  RapidWriter item_writer_{item_};
  RapidWriter rest_writer_{rest_};
  int depth_ = 0;
  bool is_in_list_ = false;
  Status status_;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

Result<Document> stream_json_list(const std::string& path, std::string_view list,
                                  const std::function<Status(Json)>& visit) {
  const auto file = open_stdio(path);
  if (!file) {
    return propagate(file);
  }
  std::array<char, 16384> buffer{};
  rapidjson::FileReadStream input(file->get(), buffer.data(), buffer.size());
  ListSplitter splitter(list, visit);
  const bool is_whole =
      !rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag>(input, splitter).IsError();
  if (!is_whole) {
    return fail("{}: {}", path,
                splitter.status() ? "it is not valid JSON" : splitter.status().error().message);
  }
  auto rest = Document::parse(splitter.rest());
  return rest ? rest : fail("{}: {}", path, rest.error().message);
}

}  // namespace cpuwarden
