#include "tests/support/tls_front.h"

#include "agent/kube/http/stream.h"
#include "tests/support/agent.h"

namespace cpuwarden::test {

void await_listener(int port) {
  if (!eventually([&] {
        return connect_tcp({.host = "127.0.0.1", .port = std::to_string(port)}, {}).has_value();
      })) {
    throw std::runtime_error(fmt::format("nothing listens on port {}", port));
  }
}

TlsFront::TlsFront(int plain_port, bool wants_certificate) : port_(free_port()) {
  output_of({"openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1", "-subj",
             "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost,DNS:api.test",
             "-keyout", key(), "-out", certificate()});
  socat_.emplace(Arguments{
      "socat",
      fmt::format(
          "OPENSSL-LISTEN:{0},bind=127.0.0.1,backlog=512,fork,nodelay,cert={1},cafile={1},key={2},"
          "verify={3:d}",
          port_, certificate(), key(), wants_certificate),
      fmt::format("TCP:127.0.0.1:{}", plain_port)});
  await_listener(port_);
}

std::string TlsFront::kubeconfig() const {
  return files_.write("kubeconfig", fmt::format(R"(current-context: a
contexts: [{{name: a, context: {{cluster: a}}}}]
clusters: [{{name: a, cluster: {{server: "{}", certificate-authority: own.crt}}}}])",
                                                url()));
}

}  // namespace cpuwarden::test
