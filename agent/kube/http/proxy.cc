#include "agent/kube/http/proxy.h"

#include <strings.h>

#include <algorithm>
#include <array>
#include <climits>

#include "agent/base/text.h"
#include "agent/io/environment.h"
#include "agent/kube/http/response.h"

namespace cpuwarden {
namespace {

constexpr auto kProxySchemes =
    std::to_array<std::string_view>({"http", "https", "socks5", "socks5h"});

// From RFC 1928 and RFC 1929.
constexpr char kSocksVersion = 5;
constexpr char kSocksNoLogin = 0;
constexpr char kSocksPassword = 2;
constexpr char kSocksLoginVersion = 1;
constexpr char kSocksConnect = 1;
constexpr char kSocksIpv4 = 1;
constexpr char kSocksName = 3;
constexpr char kSocksIpv6 = 4;

std::string first_set(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    if (std::string value = environment(variable); !value.empty()) {
      return value;
    }
  }
  return {};
}

std::string proxy_in_environment(const Url& server) {
  if (server.is_loopback() || bypasses_proxy(server.host, first_set({"no_proxy", "NO_PROXY"}))) {
    return {};
  }
  return server.scheme == "https"
             ? first_set({"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"})
             : first_set({"http_proxy", "all_proxy", "ALL_PROXY"});
}

bool is_in_domain(const std::string& host, std::string_view domain) {
  strip_prefix(domain, ".");
  const std::string suffix = fmt::format(".{}", domain);
  const std::string dotted = "." + host;
  return !domain.empty() && dotted.size() >= suffix.size() &&
         strcasecmp(&dotted[dotted.size() - suffix.size()], suffix.c_str()) == 0;
}

bool is_in_range(const std::string& address, std::string_view range) {
  const auto parts = split(range, '/');
  const std::string network = address_bytes(std::string(parts.front()));
  const std::size_t all_bits = address.size() * CHAR_BIT;
  const std::size_t bits =
      parts.size() > 1 ? parse_number<std::size_t>(parts[1]).value_or(all_bits) : all_bits;
  bool is_inside = network.size() == address.size();
  for (std::size_t bit = 0; is_inside && bit < std::min(bits, all_bits); ++bit) {
    const auto differing =
        static_cast<unsigned char>(network[bit / CHAR_BIT] ^ address[bit / CHAR_BIT]);
    is_inside = (differing & (0x80U >> (bit % CHAR_BIT))) == 0;
  }
  return is_inside;
}

Status open_http_tunnel(Stream& stream, const Url& proxy, const Url& server) {
  const Status sent = stream.write(fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n",
                                               server.authority(), proxy_login_header(proxy)));
  int status = 0;
  const auto keep_status = [&](const ResponseHead& head) {
    status = head.status;
    return false;
  };
  const auto answered = sent ? read_response(stream, {.head = keep_status}) : propagate(sent);
  if (!answered) {
    return propagate(answered);
  }
  return status / 100 == 2 ? Status{} : fail("it answered {}", status);
}

// Sends `message`, and reads exactly `size` bytes.
Result<std::string> ask(Stream& stream, std::string_view message, std::size_t size) {
  if (const Status sent = stream.write(message); !sent) {
    return propagate(sent);
  }
  std::string answer(size, '\0');
  for (std::span<char> rest = answer; !rest.empty();) {
    const auto read = stream.read(rest);
    if (read.value_or(0) == 0) {
      return read ? fail("it closed the connection") : propagate(read);
    }
    rest = rest.subspan(*read);
  }
  return answer;
}

std::string with_length(const std::string& text) {
  const std::string cut = text.substr(0, UCHAR_MAX);
  return static_cast<char>(cut.size()) + cut;
}

Status log_in_to_socks(Stream& stream, const Url& proxy) {
  const std::string methods =
      proxy.user.empty() ? std::string{kSocksNoLogin} : std::string{kSocksNoLogin, kSocksPassword};
  auto answer = ask(stream, kSocksVersion + with_length(methods), 2);
  if (answer && answer->back() == kSocksPassword) {
    answer =
        ask(stream, kSocksLoginVersion + with_length(proxy.user) + with_length(proxy.password), 2);
  }
  if (!answer) {
    return propagate(answer);
  }
  return answer->back() == 0 ? Status{} : fail("it refused the login");
}

Status open_socks_tunnel(Stream& stream, const Url& proxy, const Url& server) {
  if (Status logged_in = log_in_to_socks(stream, proxy); !logged_in) {
    return logged_in;
  }
  const std::string address = address_bytes(server.host);
  const char family = address.size() == 4 ? kSocksIpv4 : kSocksIpv6;
  const unsigned port = parse_number<std::uint16_t>(server.port).value_or(0);
  const std::string request =
      std::string{kSocksVersion, kSocksConnect, 0} +
      (address.empty() ? kSocksName + with_length(server.host) : family + address) +
      static_cast<char>(port >> CHAR_BIT) + static_cast<char>(port);
  // The version, the result, a zero, the type of an address, and that address's first byte.
  const auto head = ask(stream, request, 5);
  if (!head || (*head)[1] != 0) {
    return head ? fail("it cannot reach {}", server.authority()) : propagate(head);
  }
  const std::size_t rest_of_ip = (*head)[3] == kSocksIpv4 ? 3 : 15;
  const auto rest =
      ask(stream, "",
          2 + ((*head)[3] == kSocksName ? static_cast<unsigned char>(head->back()) : rest_of_ip));
  return rest ? Status{} : propagate(rest);
}

}  // namespace

bool bypasses_proxy(const std::string& host, std::string_view no_proxy) {
  const std::string address = address_bytes(host);
  return std::ranges::any_of(split(no_proxy, ','), [&](std::string_view entry) {
    entry = trim(entry);
    return entry == "*" ||
           (address.empty() ? is_in_domain(host, entry) : is_in_range(address, entry));
  });
}

Result<std::optional<Url>> proxy_for(const Url& server, const std::string& configured) {
  const std::string text = configured.empty() ? proxy_in_environment(server) : configured;
  if (text.empty()) {
    return std::optional<Url>();
  }
  auto proxy = Url::parse(text.contains("://") ? text : "http://" + text);
  if (!proxy || std::ranges::count(kProxySchemes, proxy->scheme) == 0) {
    // The text may hold a password, so it is not shown.
    return fail(
        "the proxy is not an http://, https:// or socks5:// URL; check proxy-url and HTTPS_PROXY");
  }
  return proxy;
}

bool forwards_requests(const Url& proxy, const Url& server) {
  return proxy.scheme.starts_with("http") && server.scheme == "http";
}

std::string proxy_login_header(const Url& proxy) {
  return proxy.user.empty() ? ""
                            : fmt::format("Proxy-Authorization: {}\r\n", proxy.basic_credentials());
}

Status open_tunnel(Stream& stream, const Url& proxy, const Url& server) {
  const Status opened = (proxy.scheme.starts_with("http") ? open_http_tunnel : open_socks_tunnel)(
      stream, proxy, server);
  return opened ? opened
                : fail("the proxy {} failed: {}", proxy.authority(), opened.error().message);
}

}  // namespace cpuwarden
