// Kubeconfig files, merged as kubectl merges them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/io/json.h"
#include "agent/kube/connection.h"
#include "agent/kube/exec_credential.h"

namespace cpuwarden {

struct KubeContext {
  Connection connection;
  std::string ns;                  // empty if the context names none
  std::optional<ExecPlugin> exec;  // set if the connection's credentials must come from it
};

// The files of KUBECONFIG that exist, or else ~/.kube/config if that does.
std::vector<std::string> default_kubeconfig_paths();

class Kubeconfig {
 public:
  // The first file that has a name, or a current-context, wins.
  static Result<Kubeconfig> read(const std::vector<std::string>& paths);

  [[nodiscard]] std::vector<std::string> context_names() const;
  // An empty name means the current context. Errors name the files.
  [[nodiscard]] Result<KubeContext> context(const std::string& name) const;

  // A cluster, user or context.
  struct Entry {
    Json json;
    std::string folder;  // the file's relative paths start here
  };

 private:
  struct File {
    std::string path;
    Document document;
  };

  [[nodiscard]] Result<Entry> named(const std::string& what, const std::string& name) const;
  [[nodiscard]] Result<KubeContext> resolve(std::string name) const;

  std::vector<std::string> paths_;
  std::vector<File> files_;  // without the empty files
};

}  // namespace cpuwarden
