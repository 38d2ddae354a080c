#include "agent/kube/connection.h"

#include <cstdlib>

#include "agent/io/file.h"
#include "agent/kube/kubeconfig.h"

namespace cpuwarden {

Result<std::string> Secret::read() const {
  return file.empty() ? data : read_file(file, kMebibyte);
}

Result<Connection> read_kubeconfig(const std::string& path) {
  const auto kubeconfig = Kubeconfig::read({path});
  const auto context = kubeconfig ? kubeconfig->context("") : propagate(kubeconfig);
  if (context && context->exec) {
    return fail(
        "{}: its user logs in by 'exec', which the agent does not do; use a token from "
        "`kubectl create token`, or a client certificate",
        path);
  }
  return context ? Result<Connection>(context->connection) : propagate(context);
}

std::optional<Connection> in_cluster_connection(const std::string& folder) {
  const char* host = secure_getenv("KUBERNETES_SERVICE_HOST");
  const char* port = secure_getenv("KUBERNETES_SERVICE_PORT");
  if (host == nullptr || port == nullptr || !exists(folder + "/token")) {
    return std::nullopt;
  }
  const bool is_ipv6 = std::string_view(host).contains(':');
  return Connection{.server = is_ipv6 ? fmt::format("https://[{}]:{}", host, port)
                                      : fmt::format("https://{}:{}", host, port),
                    .authority = {.file = folder + "/ca.crt"},
                    .token = {.file = folder + "/token"}};
}

}  // namespace cpuwarden
