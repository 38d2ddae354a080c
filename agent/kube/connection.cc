#include "agent/kube/connection.h"

#include <cstdlib>

#include "agent/base/text.h"
#include "agent/io/documents.h"
#include "agent/kube/http/tls.h"

namespace cpuwarden {
namespace {

class Kubeconfig {
 public:
  Kubeconfig(Json root, const std::string& path)
      : root_(root), folder_(path.substr(0, path.rfind('/') + 1)) {}

  [[nodiscard]] Result<Connection> connection() const {
    const std::string name = root_["current-context"].text();
    if (name.empty()) {
      return fail("it has no current-context; set one with `kubectl config use-context`");
    }
    const auto context = named("context", name);
    const auto cluster = context ? named("cluster", (*context)["cluster"].text()) : context;
    if (!cluster) {
      return propagate(cluster);
    }
    const std::string user_name = (*context)["user"].text();
    const auto user = user_name.empty() ? Json{} : named("user", user_name);
    return user ? combine(*cluster, *user) : propagate(user);
  }

 private:
  [[nodiscard]] Result<Json> named(const std::string& what, const std::string& name) const {
    for (const Json entry : root_[what + "s"].items()) {
      if (entry["name"].text() == name) {
        return entry[what];
      }
    }
    return fail("it has no {} named {}", what, excerpt(name));
  }

  [[nodiscard]] std::string file_at(Json path) const {
    const std::string text = path.text();
    return text.empty() || text.starts_with('/') ? text : folder_ + text;
  }

  Status read_secret(Json holder, const std::string& field, Secret& secret) const {
    const auto data = decode_base64(holder[field + "-data"].text());
    if (!data) {
      return fail("{}-data {}", field, data.error().message);
    }
    secret = {.data = *data, .file = data->empty() ? file_at(holder[field]) : ""};
    const auto readable = secret.file.empty() ? data : read_file(secret.file);
    return readable ? Status{} : fail("{}: {}", field, readable.error().message);
  }

  [[nodiscard]] Result<Connection> combine(Json cluster, Json user) const {
    const std::string server = cluster["server"].text();
    Connection connection{
        .server = server.substr(0, server.find_last_not_of('/') + 1),
        .tls_server_name = cluster["tls-server-name"].text(),
        .proxy = cluster["proxy-url"].text(),
        .skip_verification = cluster["insecure-skip-tls-verify"].boolean().value_or(false),
        .token = {.data = user["token"].text(), .file = file_at(user["tokenFile"])}};
    if (!server.starts_with("https://") && !server.starts_with("http://")) {
      return fail("the server {} does not begin with https://", excerpt(server));
    }
    for (const Status& status :
         {read_secret(cluster, "certificate-authority", connection.authority),
          read_secret(user, "client-certificate", connection.certificate),
          read_secret(user, "client-key", connection.key)}) {
      if (!status) {
        return propagate(status);
      }
    }
    if (connection.certificate.empty() != connection.key.empty()) {
      return fail("client-certificate and client-key go together");
    }
    for (const char* method : {"exec", "auth-provider", "username"}) {
      if (user[method] && connection.token.empty() && connection.key.empty()) {
        return fail(
            "its user logs in by '{}', which cpuwarden does not do; use a token from "
            "`kubectl create token`, or a client certificate",
            method);
      }
    }
    return connection;
  }

  Json root_;
  std::string folder_;  // relative paths start here
};

}  // namespace

Result<Connection> read_kubeconfig(const std::string& path) {
  const auto documents = read_documents(path);
  if (!documents) {
    return propagate(documents);
  }
  if (documents->empty() || !documents->front()["clusters"]) {
    return fail("{} is not a kubeconfig: it has no clusters", path);
  }
  auto connection = Kubeconfig(documents->front().root(), path).connection();
  return connection ? connection : fail("{}: {}", path, connection.error().message);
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
