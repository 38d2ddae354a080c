#include <poll.h>
#include <sys/socket.h>

#include "agent/kube/proxy.h"
#include "agent/kube/transport.h"
#include "tests/support/agent.h"
#include "tests/support/expect.h"
#include "tests/support/loopback.h"
#include "tests/support/tls_front.h"

namespace cpuwarden::test {
namespace {

constexpr std::string_view kPlainAnswer = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

// The test plays the server. TLS is OpenSSL's, and the proxies are tinyproxy and microsocks.
class Fetching : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* program : {"openssl", "socat", "tinyproxy", "microsocks"}) {
      NEEDS(is_installed(program), program);
    }
  }

  // The body, or what went wrong. The server hangs up after its answer unless it `stays`.
  std::string fetch(Transport& transport, std::string_view answer = kPlainAnswer,
                    bool stays = false) {
    const auto transfer = transport.start({.path = "/a?b=c"});
    request.clear();
    eventually([&] {
      if (UniqueFd client(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)); client) {
        peer = std::move(client);
        ++connections;
      }
      if (pollfd wait{.fd = peer.get(), .events = POLLIN};
          request.empty() && poll(&wait, 1, 0) == 1) {
        request = receive_text(peer, "\r\n\r\n");
        send_text(peer, request.empty() ? "" : answer);
        peer = stays ? std::move(peer) : UniqueFd();
      }
      transport.pump(10ms);
      return transfer->done();
    });
    retry_after = transfer->retry_after();
    return transfer->failure().value_or(Error{transfer->body()}).message;
  }

  std::string fetch(const Connection& connection) {
    Transport transport(connection);
    return fetch(transport);
  }

  UniqueFd listener = listen_on_loopback();
  Connection plain{.server = fmt::format("http://127.0.0.1:{}", port_of(listener))};
  UniqueFd peer;
  std::string request;
  int connections = 0;
  Duration retry_after{};
};

TEST_F(Fetching, ReadsEachFramingAndNoticesACutAnswer) {
  Transport transport(plain);
  EXPECT_EQ(
      fetch(transport,
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\no\r\n1\r\nk\r\n0\r\n\r\n"),
      "ok");
  EXPECT_EQ(fetch(transport, "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.0 200 OK\r\n\r\nok"), "ok");
  EXPECT_TRUE(mentions(fetch(transport, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nok"),
                       "bytes remaining"));
  EXPECT_TRUE(mentions(fetch(transport, "SSH-2.0-OpenSSH\r\n"), "cannot talk to"));
  EXPECT_TRUE(mentions(fetch(transport, "HTTP/1.1 429 Slow\r\nretry-after: 7\r\n\r\n"), "429"));
  EXPECT_EQ(retry_after, 7s);
}

TEST_F(Fetching, UsesAConnectionAgainUntilTheServerClosesIt) {
  Transport transport(plain);
  EXPECT_EQ(fetch(transport, kPlainAnswer, true), "ok");
  EXPECT_EQ(fetch(transport), "ok");
  EXPECT_EQ(connections, 1);
  EXPECT_EQ(fetch(transport), "ok");
  EXPECT_EQ(connections, 2);
}

TEST_F(Fetching, VerifiesTheServerAndItsName) {
  const TlsFront server(port_of(listener));
  const TlsFront other(port_of(listener));
  const Secret authority{.file = server.certificate()};
  EXPECT_EQ(fetch({.server = server.url(), .authority = authority, .token = {.data = "t"}}), "ok");
  EXPECT_TRUE(mentions(request, "Authorization: Bearer t\r\n"));
  EXPECT_EQ(fetch({.server = server.url(), .tls_server_name = "api.test", .authority = authority}),
            "ok");
  EXPECT_EQ(fetch({.server = server.url(), .skip_verification = true}), "ok");
  for (const Connection& wrong : std::vector<Connection>{
           {.server = server.url()},
           {.server = server.url(), .authority = {.file = other.certificate()}},
           {.server = server.url(), .authority = {.data = "nonsense"}},
           {.server = server.url(), .tls_server_name = "other.test", .authority = authority}}) {
    EXPECT_TRUE(mentions(fetch(wrong), "certificate"));
    EXPECT_EQ(request, "");
  }
}

TEST_F(Fetching, ShowsItsOwnCertificate) {
  const TlsFront server(port_of(listener), /*wants_certificate=*/true);
  Connection connection{.server = server.url(), .authority = {.file = server.certificate()}};
  EXPECT_TRUE(mentions(fetch(connection), "cannot talk to"));
  connection.certificate = connection.authority;
  connection.key = {.data = read_text(server.key())};
  EXPECT_EQ(fetch(connection), "ok");
}

TEST_F(Fetching, GoesThroughEachKindOfProxy) {
  const TlsFront server(port_of(listener));
  const Scratch folder;
  const int http_port = free_port();
  const Process tinyproxy(
      {"tinyproxy", "-d", "-c",
       folder.write("conf",
                    fmt::format("Listen 127.0.0.1\nPort {}\nBasicAuth me secret\n", http_port))});
  await_listener(http_port);
  const int socks_port = free_port();
  const Process microsocks({"microsocks", "-i", "127.0.0.1", "-p", std::to_string(socks_port), "-u",
                            "me", "-P", "secret"});
  await_listener(socks_port);
  for (const auto& [scheme, port] : {std::pair{"http", http_port}, {"socks5", socks_port}}) {
    for (Connection connection :
         {plain, {.server = server.url(), .authority = {.file = server.certificate()}}}) {
      connection.proxy = fmt::format("{}://me:s%65cret@127.0.0.1:{}", scheme, port);
      EXPECT_EQ(fetch(connection), "ok") << connection.proxy << connection.server;
      connection.proxy = fmt::format("{}://me:wrong@127.0.0.1:{}", scheme, port);
      EXPECT_NE(fetch(connection), "ok") << connection.proxy << connection.server;
    }
  }
  // A proxy over TLS is held against the system's authorities, which lack this one.
  const TlsFront secure_proxy(http_port);
  plain.proxy = secure_proxy.url();
  EXPECT_TRUE(mentions(fetch(plain), "certificate"));
}

TEST_F(Fetching, RefusesACertificateThatKubectlRefuses) {
  for (const char* extension : {"subjectAltName=email:a@localhost", "subjectAltName=DNS:other.test",
                                "keyUsage=critical,digitalSignature,keyCertSign"}) {
    const TlsFront server(port_of(listener), /*wants_certificate=*/false, {extension});
    EXPECT_TRUE(mentions(fetch({.server = server.url(),
                                .tls_server_name = "test",
                                .authority = {.file = server.certificate()}}),
                         "certificate"))
        << extension;
    EXPECT_EQ(request, "");
  }
  for (const std::string purpose : {"clientAuth", "serverAuth"}) {
    const TlsFront server(port_of(listener), /*wants_certificate=*/false,
                          {"subjectAltName=IP:127.0.0.1", "extendedKeyUsage=" + purpose});
    EXPECT_EQ(fetch({.server = server.url(), .authority = {.file = server.certificate()}}) == "ok",
              purpose == "serverAuth");
  }
}

TEST(NoProxy, CoversDomainsPortsAddressesAndRanges) {
  const char* list =
      "example.com, .svc,*.corp,port.test:6443,other.test:80,10.96.0.0/12,fd00::/8,192.0.2.1,"
      "192.0.2.2:6443,192.0.2.3:80,[fe80::2]:6443";
  const auto at = [](const char* host) { return Url{"https", host, "6443"}; };
  for (const char* host : {"example.com", "API.Example.com", "a.svc", "a.corp", "port.test",
                           "10.111.0.1", "[fd12::1]", "192.0.2.1", "192.0.2.2", "[fe80::2]"}) {
    EXPECT_TRUE(bypasses_proxy(at(host), list)) << host;
  }
  for (const char* host : {"notexample.com", "svc", "corp", "svc.org", "other.test", "10.112.0.1",
                           "[fe80::1]", "192.0.2.11", "192.0.2.3"}) {
    EXPECT_FALSE(bypasses_proxy(at(host), list)) << host;
    EXPECT_FALSE(bypasses_proxy(at(host), "")) << host;
    EXPECT_TRUE(bypasses_proxy(at(host), "*")) << host;
  }
  EXPECT_TRUE(is_loopback(at("127.3.2.1")));
  EXPECT_TRUE(is_loopback(at("[::1]")));
  EXPECT_FALSE(is_loopback(at("128.0.0.1")));
}

}  // namespace
}  // namespace cpuwarden::test
