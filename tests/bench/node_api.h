#pragma once

#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/loopback.h"
#include "tests/support/tls_front.h"

namespace cpuwarden::test {

// An API server for one BusyNode, behind TLS. Like the real one it keeps connections open, sends
// pods of several kilobytes, and sends a bookmark each minute.
class NodeApi {
 public:
  explicit NodeApi(int pods);

  [[nodiscard]] Arguments flags() const { return {"--kubeconfig", front_.kubeconfig()}; }
  // `type` is ADDED, MODIFIED or DELETED.
  void send_event(std::string_view type, int pod, bool is_deleting = false);

 private:
  struct Client {
    UniqueFd socket;
    bool is_watch = false;
    bool watches_pods = false;
  };

  void serve(const std::stop_token& stop);
  bool answer(Client& client);

  std::mutex mutex_;
  std::map<int, std::string> pods_;
  int version_ = 1;
  std::vector<Client> clients_;
  UniqueFd listener_ = listen_on_loopback();
  TlsFront front_{port_of(listener_)};
  std::jthread thread_;
};

}  // namespace cpuwarden::test
