#include "agent/kube/kubeconfig.h"

#include <algorithm>
#include <set>

#include "agent/base/text.h"
#include "agent/io/documents.h"
#include "agent/io/environment.h"
#include "agent/io/json_writer.h"
#include "agent/kube/tls.h"

namespace cpuwarden {
namespace {

using KubeconfigEntry = Kubeconfig::Entry;

std::string path_in(const KubeconfigEntry& entry, std::string_view field) {
  const std::string text = entry.json[field].text();
  return text.empty() || text.starts_with('/') ? text : entry.folder + text;
}

Status read_secret(const KubeconfigEntry& entry, const std::string& field, Secret& secret) {
  const auto data = decode_base64(entry.json[field + "-data"].text());
  if (!data) {
    return fail("{}-data {}", field, data.error().message);
  }
  secret = {.data = *data, .file = data->empty() ? path_in(entry, field) : ""};
  const auto readable = secret.file.empty() ? data : read_file(secret.file);
  return readable ? Status{} : fail("{}: {}", field, readable.error().message);
}

Status read_impersonation(Json user, std::vector<std::string>& headers) {
  std::vector<std::pair<std::string_view, Json>> fields = {{"User", user["as"]},
                                                           {"Uid", user["as-uid"]}};
  for (const Json group : user["as-groups"].items()) {
    fields.emplace_back("Group", group);
  }
  for (const auto& [header, value] : fields) {
    const std::string text = value.text();
    if (printable(text) != text) {
      return fail("as, as-uid and as-groups must hold no control character");
    }
    if (!text.empty()) {
      headers.push_back(fmt::format("Impersonate-{}: {}", header, text));
    }
  }
  return {};
}

Result<Connection> connection_of(const KubeconfigEntry& cluster, const KubeconfigEntry& user) {
  const std::string server = cluster.json["server"].text();
  const Json token = user.json["token"];
  Connection connection{
      .server = server.substr(0, server.find_last_not_of('/') + 1),
      .tls_server_name = cluster.json["tls-server-name"].text(),
      .proxy = cluster.json["proxy-url"].text(),
      .skip_verification = cluster.json["insecure-skip-tls-verify"].boolean().value_or(false),
      .token = {.data = (token ? token : user.json["auth-provider"]["config"]["id-token"]).text(),
                .file = path_in(user, "tokenFile")}};
  if (!server.starts_with("https://") && !server.starts_with("http://")) {
    return fail("the server {} does not begin with https://", excerpt(server));
  }
  for (const Status& status : {read_secret(cluster, "certificate-authority", connection.authority),
                               read_secret(user, "client-certificate", connection.certificate),
                               read_secret(user, "client-key", connection.key),
                               read_impersonation(user.json, connection.impersonation)}) {
    if (!status) {
      return propagate(status);
    }
  }
  if (connection.certificate.empty() != connection.key.empty()) {
    return fail("client-certificate and client-key go together");
  }
  return connection;
}

// ExecCredential's spec.cluster.
std::string cluster_info(Json cluster, const Connection& connection) {
  const Secret& authority = connection.authority;
  JsonObject info;
  info.text("server", connection.server)
      .text_if_set("tls-server-name", connection.tls_server_name)
      .text_if_set("proxy-url", connection.proxy)
      .text_if_set("certificate-authority-data",
                   authority.empty() ? "" : encode_base64(authority.read().value_or("")));
  if (connection.skip_verification) {
    info.flag("insecure-skip-tls-verify", true);
  }
  for (const Json extension : cluster["extensions"].items()) {
    if (extension["name"].text() == "client.authentication.k8s.io/exec" && extension["extension"]) {
      info.raw("config", extension["extension"].dump());
    }
  }
  return info.str();
}

ExecPlugin exec_plugin_of(const KubeconfigEntry& exec) {
  const std::string command = exec.json["command"].text();
  ExecPlugin plugin{.api_version = exec.json["apiVersion"].text(),
                    .command = {command.contains('/') ? path_in(exec, "command") : command},
                    .interactive_mode = exec.json["interactiveMode"].text(),
                    .install_hint = exec.json["installHint"].text()};
  for (const Json argument : exec.json["args"].items()) {
    plugin.command.push_back(argument.text());
  }
  for (const Json variable : exec.json["env"].items()) {
    plugin.variables[variable["name"].text()] = variable["value"].text();
  }
  return plugin;
}

Result<KubeContext> context_of(const KubeconfigEntry& cluster, const KubeconfigEntry& user) {
  const auto connection = connection_of(cluster, user);
  if (!connection) {
    return propagate(connection);
  }
  KubeContext context{.connection = *connection};
  if (!connection->token.empty() || !connection->key.empty()) {
    return context;
  }
  if (const Json exec = user.json["exec"]) {
    context.exec = exec_plugin_of({exec, user.folder});
    if (exec["provideClusterInfo"].boolean().value_or(false)) {
      context.exec->cluster = cluster_info(cluster.json, *connection);
    }
    return context;
  }
  for (const char* method : {"auth-provider", "username"}) {
    if (user.json[method]) {
      return fail(
          "its user logs in by '{}', which cpuwarden does not do; use a token from "
          "`kubectl create token`, or a client certificate",
          method);
    }
  }
  return context;
}

}  // namespace

std::vector<std::string> default_kubeconfig_paths() {
  const std::string listed = environment("KUBECONFIG");
  std::vector<std::string> paths;
  for (const std::string_view path : split(listed, ':')) {
    paths.emplace_back(listed.empty() ? environment("HOME") + "/.kube/config" : path);
  }
  std::erase_if(paths,
                [](const std::string& path) { return path == "/dev/null" || !exists(path); });
  return paths;
}

Result<Kubeconfig> Kubeconfig::read(const std::vector<std::string>& paths) {
  Kubeconfig merged;
  merged.paths_ = paths;
  for (const std::string& path : paths) {
    const auto documents = read_documents(path);
    if (!documents) {
      return propagate(documents);
    }
    if (!documents->empty()) {
      merged.files_.push_back({path, documents->front()});
    }
  }
  if (std::ranges::none_of(merged.files_, [](const File& file) {
        return static_cast<bool>(file.document["clusters"]);
      })) {
    return fail("{} is not a kubeconfig: it has no clusters", join(paths, ":"));
  }
  return merged;
}

std::vector<std::string> Kubeconfig::context_names() const {
  std::set<std::string> names;
  for (const File& file : files_) {
    for (const Json entry : file.document["contexts"].items()) {
      names.insert(entry["name"].text());
    }
  }
  return {names.begin(), names.end()};
}

Result<KubeContext> Kubeconfig::context(const std::string& name) const {
  auto context = resolve(name);
  return context ? context : fail("{}: {}", join(paths_, ":"), context.error().message);
}

Result<Kubeconfig::Entry> Kubeconfig::named(const std::string& what,
                                            const std::string& name) const {
  for (const File& file : files_) {
    for (const Json entry : file.document[what + "s"].items()) {
      if (entry["name"].text() == name) {
        return Entry{entry[what], file.path.substr(0, file.path.rfind('/') + 1)};
      }
    }
  }
  return fail("it has no {} named {}; see `kubectl config get-{}s`", what, excerpt(name), what);
}

Result<KubeContext> Kubeconfig::resolve(std::string name) const {
  for (const File& file : files_) {
    name = name.empty() ? file.document["current-context"].text() : name;
  }
  if (name.empty()) {
    return fail("it has no current-context; set one with `kubectl config use-context`");
  }
  const auto entry = named("context", name);
  const auto cluster = entry ? named("cluster", entry->json["cluster"].text()) : entry;
  if (!cluster) {
    return propagate(cluster);
  }
  const std::string user_name = entry->json["user"].text();
  const auto user = user_name.empty() ? Entry{} : named("user", user_name);
  auto context = user ? context_of(*cluster, *user) : propagate(user);
  if (context) {
    context->ns = entry->json["namespace"].text();
  }
  return context;
}

}  // namespace cpuwarden
