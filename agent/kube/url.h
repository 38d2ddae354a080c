#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cpuwarden {

struct Url {
  std::string scheme;
  std::string host;  // an IPv6 address has its brackets
  std::string port;  // the scheme's default, if the URL names none

  static std::optional<Url> parse(const std::string& text);
};

// The URL with another host.
std::string replace_host(const std::string& url, const std::string& host);
std::string url_encode(std::string_view text);

}  // namespace cpuwarden
