#pragma once

#include <mutex>
#include <optional>
#include <utility>

#include "agent/fleet/access/reader_tokens.h"
#include "agent/kube/kubeconfig.h"

namespace cpuwarden {

// A context's credentials, for any number of threads. Those of a plugin are kept in memory until
// they expire or are refused.
class Login {
 public:
  struct Current {
    Connection connection;
    int generation = 0;  // grows with each run of the plugin
  };

  explicit Login(KubeContext context) : context_(std::move(context)) {}

  Result<Current> current();
  ReaderTokens& reader_tokens() { return reader_tokens_; }
  void note_accepted(int generation);
  // True if current() will have other credentials to try.
  bool note_refused(int generation);

 private:
  Result<Current> run_plugin(const ExecPlugin& plugin);

  const KubeContext context_;
  std::mutex mutex_;
  std::optional<Result<Current>> current_;  // also a failure, or each node would repeat it
  std::optional<WallTime> expires_;
  int generation_ = 0;
  int last_accepted_ = 0;
  ReaderTokens reader_tokens_;
};

}  // namespace cpuwarden
