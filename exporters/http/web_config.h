// The web config file of Prometheus's exporters.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/base/time.h"
#include "exporters/http/server_tls.h"
#include "exporters/http/token_bucket.h"
#include "exporters/http/web_options.h"

namespace cpuwarden {

struct WebConfig {
  std::shared_ptr<const ServerTls> tls;      // null for plain HTTP
  std::map<std::string, std::string> users;  // each name's bcrypt hash
  std::map<std::string, std::string> headers;
  std::optional<Rate> rate_limit;

  // An error names the file and the key. Unchanged TLS settings are taken over from `earlier`.
  static Result<WebConfig> read(const std::string& path, const WebConfig& earlier);
};

// The config in force. A change that is wrong, or that takes a guard away, leaves it as it is.
class WebConfigWatch {
 public:
  static Result<WebConfigWatch> start(const WebOptions& options);

  // Reads the file and its certificates again, at most once a second.
  const WebConfig& current(Instant now);

 private:
  Status reload();

  std::string path_;
  std::shared_ptr<const ServerTls> self_signed_;
  WebConfig config_;
  Instant read_at_;
  std::string last_error_;
};

}  // namespace cpuwarden
