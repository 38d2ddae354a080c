#include "agent/kube/http/stream.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <future>
#include <thread>

namespace cpuwarden {
namespace {

constexpr Duration kLookForStop = 50ms;
constexpr Duration kTryNextAddressAfter = 2s;
constexpr int kKeepAliveSeconds = 60;

using Addresses = std::shared_ptr<addrinfo>;

class TcpStream : public Stream {
 public:
  explicit TcpStream(UniqueFd fd) : fd_(std::move(fd)) {}

  Result<std::size_t> read(std::span<char> buffer) override {
    const ssize_t size = TEMP_FAILURE_RETRY(recv(socket(), buffer.data(), buffer.size(), 0));
    return size >= 0 ? Result<std::size_t>(size) : fail("{}", errno_text(errno));
  }

  Status write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t size =
          TEMP_FAILURE_RETRY(send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
      if (size < 0) {
        return fail("{}", errno_text(errno));
      }
      bytes.remove_prefix(size);
    }
    return {};
  }

  [[nodiscard]] int socket() const override { return fd_.get(); }

 private:
  UniqueFd fd_;
};

Result<Addresses> look_up(const Url& peer) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(peer.host.c_str(), peer.port.c_str(), &hints, &found);
      error != 0) {
    return fail("cannot resolve {}: {}", peer.host, gai_strerror(error));
  }
  return Addresses(found, freeaddrinfo);
}

// A name lookup can't be interrupted, so it gets a thread that may be left behind.
Result<Addresses> look_up_unless_stopped(const Url& peer, const std::stop_token& stop) {
  if (!address_bytes(peer.host).empty()) {
    return look_up(peer);
  }
  std::packaged_task<Result<Addresses>()> task([peer] { return look_up(peer); });
  auto found = task.get_future();
  std::thread(std::move(task)).detach();
  while (found.wait_for(kLookForStop) != std::future_status::ready) {
    if (stop.stop_requested()) {
      return fail("the lookup was abandoned");
    }
  }
  return found.get();
}

// Zero, or an errno.
int connect_socket(const UniqueFd& fd, const addrinfo& address, const std::stop_token& stop) {
  if (connect(fd.get(), address.ai_addr, address.ai_addrlen) != 0 && errno != EINPROGRESS) {
    return errno;
  }
  pollfd wait{.fd = fd.get(), .events = POLLOUT};
  for (Duration waited{}; poll(&wait, 1, kLookForStop / 1ms) != 1; waited += kLookForStop) {
    if (stop.stop_requested() || (address.ai_next != nullptr && waited >= kTryNextAddressAfter)) {
      return ETIMEDOUT;
    }
  }
  int error = 0;
  socklen_t size = sizeof(error);
  return getsockopt(fd.get(), SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno;
}

void set_socket_options(const UniqueFd& fd) {
  const int yes = 1;
  fcntl(fd.get(), F_SETFL, 0);  // it blocks from now on
  setsockopt(fd.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof(yes));
  setsockopt(fd.get(), SOL_SOCKET, SO_KEEPALIVE, &yes, sizeof(yes));
  setsockopt(fd.get(), IPPROTO_TCP, TCP_KEEPIDLE, &kKeepAliveSeconds, sizeof(int));
  setsockopt(fd.get(), IPPROTO_TCP, TCP_KEEPINTVL, &kKeepAliveSeconds, sizeof(int));
}

}  // namespace

Result<StreamPtr> connect_tcp(const Url& peer, const std::stop_token& stop) {
  const auto addresses = look_up_unless_stopped(peer, stop);
  if (!addresses) {
    return propagate(addresses);
  }
  int error = ECANCELED;
  for (const addrinfo* address = addresses->get(); address != nullptr; address = address->ai_next) {
    UniqueFd fd(::socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    error = fd ? connect_socket(fd, *address, stop) : errno;
    if (error == 0) {
      set_socket_options(fd);
      return std::make_unique<TcpStream>(std::move(fd));
    }
  }
  return fail("cannot connect to {}: {}", peer.authority(), errno_text(error));
}

}  // namespace cpuwarden
