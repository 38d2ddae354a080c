#include "exporters/http/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>
#include <memory>

#include "agent/base/text.h"
#include "exporters/http/client_tracker.h"

namespace cpuwarden {
namespace {

constexpr int kReceiveBufferBytes = 8192;
constexpr int kFirstByteSeconds = 10;
constexpr char kTlsHandshakeRecord = 22;

Result<UniqueFd> listen_on(const std::string& host, const std::string& port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port.c_str(), &hints, &found); error != 0) {
    return fail("cannot resolve {}: {}", excerpt(host), gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  const int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const int yes = 1;
  const int no = 0;
  if (fd >= 0) {
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
    setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof(no));
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &ClientTracker::kSendBufferBytes, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &kReceiveBufferBytes, sizeof(int));
    // A client's first byte tells TLS from plain HTTP, so it must be there on accepting.
    setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &kFirstByteSeconds, sizeof(int));
    if (bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0) {
      return UniqueFd(fd);
    }
  }
  const UniqueFd closer(fd);
  return system_failure("listen on", fmt::format("port {} of {}", port, host));
}

}  // namespace

Result<Listener> Listener::open(const ListenAddress& address) {
  auto socket = listen_on(address.host.empty() ? "::" : address.host, address.port);
  if (!socket && address.host.empty()) {
    socket = listen_on("0.0.0.0", address.port);  // a host without IPv6
  }
  if (!socket) {
    return fail("{}; choose another with --web.listen-address", socket.error().message);
  }
  Listener listener;
  listener.socket_ = std::move(*socket);
  return listener;
}

int Listener::port() const {
  sockaddr_in6 own{};  // both families have the port at the same place
  socklen_t size = sizeof(own);
  getsockname(fd(), reinterpret_cast<sockaddr*>(&own), &size);
  return ntohs(own.sin6_port);
}

Result<AcceptedClient> Listener::accept() const {
  AcceptedClient client;
  auto* peer = reinterpret_cast<sockaddr*>(&client.peer);
  client.socket = accept4(fd(), peer, &client.peer_size, SOCK_CLOEXEC | SOCK_NONBLOCK);
  if (client.socket < 0) {
    return system_failure("accept", "a client");
  }
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(peer, client.peer_size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  std::string_view address = host.data();
  if (address.contains('.')) {
    strip_prefix(address, "::ffff:");
  }
  client.address = address;
  if (char first = 0; recv(client.socket, &first, 1, MSG_PEEK) == 1) {
    client.speaks_tls = first == kTlsHandshakeRecord;
  }
  return client;
}

}  // namespace cpuwarden
