#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "agent/base/result.h"
#include "exporters/http/routes.h"
#include "exporters/http/sample_request.h"

struct MHD_Daemon;

namespace cpuwarden {

struct ListenAddress {
  std::string host;  // empty for all
  std::string port;

  // ":10190", "127.0.0.1:10190" or "[::1]:10190".
  static Result<ListenAddress> parse(std::string_view text);
};

// Serves the published reports from one thread. It sleeps between requests, and no stalled
// client can hold it up.
class HttpServer {
 public:
  // With a `sample_request`, it asks for fresh counters before it serves anything that holds them.
  static Result<HttpServer> start(const ListenAddress& address, ReportStore& store,
                                  SampleRequest* sample_request = nullptr);

  // The kernel's choice, if port 0 was asked for.
  [[nodiscard]] int port() const;

 private:
  std::shared_ptr<MHD_Daemon> daemon_;
};

}  // namespace cpuwarden
