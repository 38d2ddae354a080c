#pragma once

#include <fmt/format.h>

#include <concepts>
#include <string>
#include <string_view>
#include <utility>

namespace cpuwarden {

// Markup comes only from format strings, which are literals. Every argument that is not itself Html
// is escaped, so no name can become a tag.
class Html {
 private:
  template <typename>
  struct AsMarkup {
    using Type = std::string;
  };

 public:
  template <typename... Arguments>
  Html& add(fmt::format_string<typename AsMarkup<Arguments>::Type...> markup,
            const Arguments&... arguments) {
    text_ += fmt::format(markup, markup_of(arguments)...);
    return *this;
  }

  [[nodiscard]] bool empty() const { return text_.empty(); }
  [[nodiscard]] std::string str() && { return std::move(text_); }

 private:
  static std::string markup_of(std::string_view text);
  static std::string markup_of(const Html& html) { return html.text_; }
  static std::string markup_of(std::integral auto number) { return std::to_string(number); }

  std::string text_;
};

}  // namespace cpuwarden
