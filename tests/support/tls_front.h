#pragma once

#include <optional>
#include <string>

#include "tests/support/process.h"

namespace cpuwarden::test {

// Waits until something listens on this loopback port.
void await_listener(int port);

// socat, which serves a plain port over OpenSSL. Its certificate is its own authority, and names
// 127.0.0.1, localhost and api.test.
class TlsFront {
 public:
  // With `wants_certificate`, a client must show that same certificate.
  explicit TlsFront(int plain_port, bool wants_certificate = false,
                    const Arguments& extensions = {
                        "subjectAltName=IP:127.0.0.1,DNS:localhost,DNS:api.test"});

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] std::string url() const { return "https://127.0.0.1:" + std::to_string(port_); }
  [[nodiscard]] std::string certificate() const { return files_.path("own.crt"); }
  [[nodiscard]] std::string key() const { return files_.path("own.key"); }
  // The path of a kubeconfig for it.
  [[nodiscard]] std::string kubeconfig() const;

 private:
  Scratch files_;
  int port_;
  std::optional<Process> socat_;
};

}  // namespace cpuwarden::test
