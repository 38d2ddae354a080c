#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>

#include "agent/io/file.h"
#include "exporters/http/web_options.h"

namespace cpuwarden {

struct AcceptedClient {
  int socket = -1;
  sockaddr_storage peer{};
  socklen_t peer_size = sizeof(peer);
  std::string address;
  std::optional<bool> speaks_tls;  // unset if the client has sent nothing

  [[nodiscard]] bool is_local() const { return address == "127.0.0.1" || address == "::1"; }
};

class Listener {
 public:
  static Result<Listener> open(const ListenAddress& address);

  [[nodiscard]] int fd() const { return socket_.get(); }
  [[nodiscard]] int port() const;
  // Never blocks. The caller must close the client's socket.
  [[nodiscard]] Result<AcceptedClient> accept() const;

 private:
  UniqueFd socket_;
};

}  // namespace cpuwarden
