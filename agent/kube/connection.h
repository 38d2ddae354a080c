#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/base/result.h"

namespace cpuwarden {

// A credential, given in place or in a file. Files are read at each use, since they rotate.
struct Secret {
  std::string data;
  std::string file;

  [[nodiscard]] bool empty() const { return data.empty() && file.empty(); }
  [[nodiscard]] Result<std::string> read() const;
};

struct Connection {
  std::string server;  // with no trailing slash
  std::string tls_server_name;
  std::string proxy;
  bool skip_verification = false;
  Secret authority;
  Secret token;
  Secret certificate;
  Secret key;
  std::vector<std::string> impersonation;  // header lines
};

inline constexpr const char* kServiceAccountFolder =
    "/var/run/secrets/kubernetes.io/serviceaccount";

// Reads the kubeconfig's current context.
Result<Connection> read_kubeconfig(const std::string& path);
// Empty outside a pod, and in one that has no account mounted.
std::optional<Connection> in_cluster_connection(const std::string& folder = kServiceAccountFolder);

}  // namespace cpuwarden
