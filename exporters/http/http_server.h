#pragma once

#include <memory>

#include "exporters/http/routes.h"
#include "exporters/http/sample_request.h"
#include "exporters/http/web_options.h"

namespace cpuwarden {

// Serves the published reports from one thread. It sleeps between requests, and no stalled
// client can hold it up. One port takes both TLS and plain HTTP, so that probes and a port-forward
// need no certificate.
class HttpServer {
 public:
  // With a `sample_request`, it asks for fresh counters before it serves anything that holds them.
  static Result<HttpServer> start(const WebOptions& options, ReportStore& store,
                                  SampleRequest* sample_request = nullptr);

  // The kernel's choice, if port 0 was asked for.
  [[nodiscard]] int port() const { return port_; }

 private:
  class Loop;

  std::shared_ptr<Loop> loop_;
  int port_ = 0;
};

}  // namespace cpuwarden
