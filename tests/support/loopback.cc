#include "tests/support/loopback.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

#include "tests/support/must.h"

namespace cpuwarden::test {
namespace {

sockaddr_in loopback_address(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

void check_socket_call(int result, std::string_view verb) {
  if (result != 0) {
    must(Status(system_failure(verb, "loopback")));
  }
}

}  // namespace

UniqueFd listen_on_loopback() {
  UniqueFd fd(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_in address = loopback_address(0);
  check_socket_call(bind(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)),
                    "bind to");
  check_socket_call(listen(fd.get(), SOMAXCONN), "listen on");
  return fd;
}

int port_of(const UniqueFd& socket) {
  sockaddr_in address{};
  socklen_t size = sizeof(address);
  check_socket_call(getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size),
                    "find a port on");
  return ntohs(address.sin_port);
}

std::string kubeconfig_for(const UniqueFd& listener) {
  return fmt::format(R"(current-context: a
contexts: [{{name: a, context: {{cluster: a}}}}]
clusters: [{{name: a, cluster: {{server: "http://127.0.0.1:{}"}}}}])",
                     port_of(listener));
}

bool is_listening(int port) {
  const UniqueFd fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address = loopback_address(port);
  return connect(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0;
}

UniqueFd connect_to_loopback(int port) {
  UniqueFd fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int buffer_bytes = 4096;
  const timeval hung_after{.tv_sec = 60};
  setsockopt(fd.get(), SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof(buffer_bytes));
  setsockopt(fd.get(), SOL_SOCKET, SO_RCVTIMEO, &hung_after, sizeof(hung_after));
  setsockopt(fd.get(), SOL_SOCKET, SO_SNDTIMEO, &hung_after, sizeof(hung_after));
  sockaddr_in address = loopback_address(port);
  check_socket_call(connect(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)),
                    "connect to");
  return fd;
}

void send_text(const UniqueFd& socket, std::string_view text) {
  send(socket.get(), text.data(), text.size(), MSG_NOSIGNAL);
}

std::string receive_text(const UniqueFd& socket, std::string_view end) {
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (end.empty() || !text.contains(end)) &&
                         (size = recv(socket.get(), buffer.data(), buffer.size(), 0)) > 0;) {
    text.append(buffer.data(), size);
  }
  return text;
}

}  // namespace cpuwarden::test
