#include "exporters/http/web_options.h"

#include "agent/base/text.h"

namespace cpuwarden {

Result<ListenAddress> ListenAddress::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || !parse_number<std::uint16_t>(text.substr(colon + 1))) {
    return fail("{} is not an address; write one like :10190, 127.0.0.1:10190 or [::1]:10190",
                excerpt(text));
  }
  std::string_view host = text.substr(0, colon);
  if (strip_prefix(host, "[")) {
    strip_suffix(host, "]");
  }
  return ListenAddress{.host = std::string(host), .port = std::string(text.substr(colon + 1))};
}

}  // namespace cpuwarden
