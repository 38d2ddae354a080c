#include "agent/kube/proxy.h"

#include <arpa/inet.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <climits>

#include "agent/base/text.h"
#include "agent/io/environment.h"

namespace cpuwarden {
namespace {

std::string first_set(const char* variable, const char* fallback) {
  const std::string value = environment(variable);
  return value.empty() ? environment(fallback) : value;
}

// The 4 or 16 bytes of an IP address. Empty for a host name.
std::string address_bytes(std::string_view host) {
  strip_prefix(host, "[");
  strip_suffix(host, "]");
  const bool is_v6 = host.contains(':');
  std::string bytes(is_v6 ? sizeof(in6_addr) : sizeof(in_addr), 0);
  return inet_pton(is_v6 ? AF_INET6 : AF_INET, std::string(host).c_str(), bytes.data()) == 1 ? bytes
                                                                                             : "";
}

bool is_in_range(const std::string& address, std::string_view range) {
  const auto parts = split(range, '/');
  const std::string network = address_bytes(parts.front());
  const std::size_t all_bits = address.size() * CHAR_BIT;
  const auto bits = parts.size() > 1 ? parse_number<std::size_t>(parts[1]) : all_bits;
  bool is_inside = network.size() == address.size() && bits && bits <= all_bits;
  for (std::size_t bit = 0; is_inside && bit < bits; ++bit) {
    const auto differing =
        static_cast<unsigned char>(network[bit / CHAR_BIT] ^ address[bit / CHAR_BIT]);
    is_inside = (differing & (0x80U >> (bit % CHAR_BIT))) == 0;
  }
  return is_inside;
}

// With a leading "." or "*.", only subdomains match.
bool is_in_domain(const std::string& host, std::string_view domain) {
  const bool only_below = strip_prefix(domain, "*.") || strip_prefix(domain, ".");
  const std::string suffix = fmt::format(".{}", domain);
  const std::string name = only_below ? host : "." + host;
  return !domain.empty() && name.size() >= suffix.size() &&
         strcasecmp(&name[name.size() - suffix.size()], suffix.c_str()) == 0;
}

}  // namespace

bool bypasses_proxy(const Url& server, std::string_view no_proxy) {
  const std::string address = address_bytes(server.host);
  return std::ranges::any_of(split(no_proxy, ','), [&](std::string_view entry) {
    entry = trim(entry);
    if (address_bytes(entry).empty()) {  // an IPv6 address may end like a port
      strip_suffix(entry, ":" + server.port);
    }
    return entry == "*" ||
           (address.empty() ? is_in_domain(server.host, entry) : is_in_range(address, entry));
  });
}

bool is_loopback(const Url& server) {
  return server.host == "localhost" || bypasses_proxy(server, "127.0.0.0/8,::1");
}

Result<std::string> proxy_for(const Url& server, const std::string& configured) {
  std::string text = configured;
  if (text.empty() && !is_loopback(server) &&
      !bypasses_proxy(server, first_set("NO_PROXY", "no_proxy"))) {
    text = server.scheme == "https" ? first_set("HTTPS_PROXY", "https_proxy")
                                    : first_set("HTTP_PROXY", "http_proxy");
  }
  if (text.empty()) {
    return text;
  }
  text = text.contains("://") ? text : "http://" + text;
  const std::string scheme = Url::parse(text).value_or(Url{}).scheme;
  if (scheme == "socks5") {  // for kubectl, the proxy resolves names
    return text.insert(scheme.size(), "h");
  }
  if (scheme != "http" && scheme != "https" && scheme != "socks5h") {
    // The text may hold a password, so it is not shown.
    return fail(
        "the proxy is not an http://, https:// or socks5:// URL; check proxy-url and HTTPS_PROXY");
  }
  return text;
}

}  // namespace cpuwarden
