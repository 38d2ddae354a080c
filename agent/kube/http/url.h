#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "agent/base/result.h"

namespace cpuwarden {

struct Url {
  std::string scheme;
  std::string host;  // an IPv6 address has no brackets
  std::string port;
  std::string path;  // with its query
  std::string user;
  std::string password;

  static std::optional<Url> parse(std::string_view text);

  // HOST:PORT.
  [[nodiscard]] std::string authority() const;
  [[nodiscard]] bool is_loopback() const;
  // The value of an Authorization header for the user and password.
  [[nodiscard]] std::string basic_credentials() const;
};

std::string url_encode(std::string_view text);
// The 4 or 16 bytes of an IP address. Empty for a host name.
std::string address_bytes(const std::string& host);

}  // namespace cpuwarden
