#include "agent/kube/http/url.h"

#include <arpa/inet.h>
#include <http_parser.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "agent/kube/http/tls.h"

namespace cpuwarden {
namespace {

std::string url_decode(std::string text) {
  for (std::size_t at = text.find('%'); at != std::string::npos && at + 2 < text.size();
       at = text.find('%', at + 1)) {
    unsigned char byte = 0;
    if (std::from_chars(&text[at + 1], &text[at + 3], byte, 16).ptr == &text[at + 3]) {
      text.replace(at, 3, 1, static_cast<char>(byte));
    }
  }
  return text;
}

std::string default_port(std::string_view scheme) {
  if (scheme.starts_with("socks")) {
    return "1080";
  }
  return scheme == "https" ? "443" : "80";
}

}  // namespace

std::optional<Url> Url::parse(std::string_view text) {
  // The parser takes no digit in a scheme, as in socks5.
  const std::string scheme(text.substr(0, text.find("://")));
  const std::string rest = fmt::format("http{}", text.substr(scheme.size()));
  text = rest;
  http_parser_url parsed{};
  if (text.size() > UINT16_MAX ||
      http_parser_parse_url(text.data(), text.size(), 0, &parsed) != 0) {
    return std::nullopt;
  }
  const auto part = [&](http_parser_url_fields field) {
    return std::string(text.substr(parsed.field_data[field].off, parsed.field_data[field].len));
  };
  const std::string login = part(UF_USERINFO);
  const std::size_t colon = std::min(login.find(':'), login.size());
  Url url{.scheme = scheme,
          .host = url_decode(part(UF_HOST)),
          .port = part(UF_PORT),
          .path = part(UF_PATH).empty() ? "/" : part(UF_PATH),
          .user = url_decode(login.substr(0, colon)),
          .password = url_decode(login.substr(std::min(colon + 1, login.size())))};
  url.path += part(UF_QUERY).empty() ? "" : "?" + part(UF_QUERY);
  if (url.port.empty()) {
    url.port = default_port(url.scheme);
  }
  return url.host.empty() ? std::nullopt : std::optional(url);
}

std::string Url::authority() const {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

bool Url::is_loopback() const {
  return host == "localhost" || host == "127.0.0.1" || host == "::1";
}

std::string Url::basic_credentials() const {
  return "Basic " + encode_base64(user + ":" + password);
}

std::string url_encode(std::string_view text) {
  std::string encoded;
  for (const unsigned char byte : text) {
    const bool is_unreserved =
        std::isalnum(byte) != 0 || std::string_view("-._~").contains(static_cast<char>(byte));
    encoded +=
        is_unreserved ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string address_bytes(const std::string& host) {
  const bool is_ipv6 = host.contains(':');
  std::string bytes(is_ipv6 ? sizeof(in6_addr) : sizeof(in_addr), '\0');
  return inet_pton(is_ipv6 ? AF_INET6 : AF_INET, host.c_str(), bytes.data()) == 1 ? bytes : "";
}

}  // namespace cpuwarden
