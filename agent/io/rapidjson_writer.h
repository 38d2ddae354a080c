// For this folder only, so that RapidJSON's headers are not compiled everywhere.
#pragma once

#include <rapidjson/writer.h>

#include <string>

namespace cpuwarden {

// Lets RapidJSON append to a std::string.
struct StringOutput {
  using Ch = char;

  // NOLINTBEGIN(readability-identifier-naming): RapidJSON fixes these names
  void Put(char letter) { text += letter; }
  void Flush() {}
  // NOLINTEND(readability-identifier-naming)

  std::string text;
};

using RapidWriter = rapidjson::Writer<StringOutput>;

}  // namespace cpuwarden
