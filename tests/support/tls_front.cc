#include "tests/support/tls_front.h"

#include "tests/support/agent.h"
#include "tests/support/loopback.h"

namespace cpuwarden::test {

void await_listener(int port) {
  if (!eventually([&] { return is_listening(port); })) {
    throw std::runtime_error(fmt::format("nothing listens on port {}", port));
  }
}

TlsFront::TlsFront(int plain_port, bool wants_certificate, const Arguments& extensions)
    : port_(free_port()) {
  Arguments command = {"openssl", "req",   "-x509", "-newkey",    "rsa:2048",
                       "-nodes",  "-days", "1",     "-subj",      "/CN=test",
                       "-keyout", key(),   "-out",  certificate()};
  for (const std::string& extension : extensions) {
    command.insert(command.end(), {"-addext", extension});
  }
  output_of(command);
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
