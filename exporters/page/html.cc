#include "exporters/page/html.h"

#include "agent/base/text.h"

namespace cpuwarden {

std::string Html::markup_of(std::string_view text) {
  std::string markup;
  for (const char c : printable(text)) {
    if (std::string_view("&<>\"'").contains(c)) {
      markup += fmt::format("&#{};", static_cast<int>(c));
    } else {
      markup += c;
    }
  }
  return markup;
}

}  // namespace cpuwarden
