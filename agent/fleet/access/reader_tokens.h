#pragma once

#include <map>
#include <mutex>
#include <string>

#include "agent/base/time.h"
#include "agent/kube/api.h"

namespace cpuwarden {

// The tokens that the plugin shows to agents, in place of the user's own credentials. Each is of
// the chart's reader account, lasts ten minutes, and is refused by the API server itself. Any
// thread may call.
class ReaderTokens {
 public:
  // An error's code is the API server's status.
  Result<std::string> get(Api& api, const std::string& ns, const std::string& account);

 private:
  struct Issued {
    Result<std::string> token;  // also a failure, or each node would repeat the request
    WallTime renew_at;
  };

  std::mutex mutex_;
  std::map<std::string, Issued> by_path_;
};

}  // namespace cpuwarden
